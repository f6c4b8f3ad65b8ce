#include "trefoil/measure/source.hpp"

#include <algorithm>

#include "trefoil/field/field_access.hpp"

namespace trefoil {

void Source::fill(int number, const Field& b) const {
  generate(number, b.space(),
           [&](std::span<Complex> values, std::int64_t first_site) { upload(b, values, first_site); });
}

std::optional<std::array<int, 2>> Source::possible_times(const Space& space) const {
  const SourceStructure known = structure(space);
  if (known.times || !known.on_one_slice || known.anchor_follows_links) return known.times;
  const int time = anchor(space).origin[time_direction];
  return std::array{time, time};
}

SourceStructure Source::structure(const Space& space) const {
  const int fields = count(space);
  if (fields != space.components) return {.samples = fields, .noise = true};
  const int colours = fields % 3 == 0 ? 3 : 1;
  return {.spins = fields / colours, .colours = colours, .on_one_slice = true};
}

void DeviceSource::generate(int number, const Space& space, const Visit& use) const {
  const Field whole(space.with(Precision::double_));
  make(number, whole);
  const std::int64_t slice = lexicographic({0, 0, 0, 1}, space.lattice->local());
  std::vector<Complex> values(slice * space.components);
  for (std::int64_t first = 0; first < space.local_sites(); first += slice) {
    download(whole, values, first);
    use(values, first);
  }
}

void DeviceSource::fill(int number, const Field& b) const {
  b.space().precision == Precision::double_ ? make(number, b) : Source::fill(number, b);
}

void SiteSource::generate(int number, const Space& space, const Visit& use) const {
  const Formula set = formula(number, space);
  const Lattice& lattice = *space.lattice;
  const std::int64_t plane = std::int64_t{lattice.local()[0]} * lattice.local()[1];
  std::vector<Complex> values(plane * space.components);
  for (std::int64_t first = 0; first < space.local_sites(); first += plane) {
    std::ranges::fill(values, 0);
    for (std::int64_t n = 0; n < plane; ++n) {
      set(global_site(lattice, first + n), std::span(values).subspan(n * space.components, space.components));
    }
    use(values, first);
  }
}

}  // namespace trefoil
