// What `trefoil verify` tries on a source.
#include <algorithm>
#include <cmath>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

/// The first and the last field stand for all.
std::vector<int> numbers_to_try(const Source& source, const Space& space) {
  const int count = source.count(space);
  return count > 1 ? std::vector{0, count - 1} : std::vector<int>(std::max(count, 0));
}

/// The sites that are handed over more or less often than once, or that do not exist.
double miscounted_sites(const Source& source, int number, const Space& space) {
  std::vector<int> visits(space.local_sites());
  double wrong = 0;
  source.generate(number, space, [&](std::span<Complex> values, std::int64_t first) {
    const std::int64_t end = first + std::ssize(values) / space.components;
    if (first < 0 || end > std::ssize(visits) || values.size() % space.components != 0) {
      ++wrong;
    } else {
      for (std::int64_t site = first; site < end; ++site) ++visits[site];
    }
  });
  wrong += static_cast<double>(std::ssize(visits) - std::ranges::count(visits, 1));
  space.lattice->communicator().sum({&wrong, 1});
  return wrong;
}

Field field_of(const Source& source, int number, const Space& space) {
  Field field(space);
  source.fill(number, field);
  return field;
}

/// Each rank generates the whole lattice by itself, and compares its own part.
void compare_with_one_process(const Source& source, int number, const Field& spread, Findings& findings) {
  const Lattice& lattice = spread.lattice();
  Space whole = spread.space();
  whole.lattice = std::make_shared<Lattice>(lattice.global());
  try {
    source.count(whole);
  } catch (const InputError&) {
    return;  // It is tied to fields of the job's grid.
  }
  const Field part(spread.space());
  copy_box(part, {}, field_of(source, number, whole), lattice.origin(), lattice.local());
  note(findings, {"one process", deviation(spread, part), rounding_limit});
}

}  // namespace

std::vector<Field> results_of(const Source& source, const Space& space) {
  std::vector<Field> results;
  for (const int number : numbers_to_try(source, space)) results.push_back(field_of(source, number, space));
  return results;
}

Findings verify_source(const Source& source, const Space& space) {
  Findings findings{{"it has a field", source.count(space) > 0 ? 0.0 : 1.0, 0}};
  for (const int number : numbers_to_try(source, space)) {
    const double miscounted = miscounted_sites(source, number, space);
    note(findings, {"each site is set once", miscounted, 0});
    if (miscounted > 0) break;
    const Field field = field_of(source, number, space);
    const double size = norm(field);
    note(findings, {"it is finite and not zero", std::isfinite(size) && size > 0 ? 0.0 : 1.0, 0});
    note(findings, {"it is the same each time", deviation(field_of(source, number, space), field), rounding_limit});
    if (space.lattice->communicator().size() > 1) compare_with_one_process(source, number, field, findings);
  }
  return findings;
}

}  // namespace trefoil::cli
