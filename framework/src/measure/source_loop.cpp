#include "trefoil/measure/source_loop.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "time_slices.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil {
namespace {

/// "3, 9 to 39 and 45"
std::string ranges_of(const std::set<int>& numbers) {
  std::vector<std::string> ranges;
  for (const int first : numbers) {
    if (numbers.contains(first - 1)) continue;
    int last = first;
    while (numbers.contains(last + 1)) ++last;
    ranges.push_back(last == first ? std::to_string(first) : text("{} to {}", first, last));
  }
  return join(ranges, " and ");
}

}  // namespace

SourceLoop::SourceLoop(const Config& config)
    : SourceLoop{config, config.node<Operator>("operator"), *config.node<Solver>("solver")} {}  // Built in this order.

SourceLoop::SourceLoop(const Config& config, OperatorPtr op, const Solver& solver)
    : context_(config.context()),
      op_(std::move(op)),
      solver_(solver.bind(op_)),
      batch_(config.find<int>("batch")),
      states_criterion_(solver.stated_criterion().has_value()),
      path_(config.path()) {}

std::size_t SourceLoop::workspace(int batch) const {
  const std::size_t field = op_->space().bytes();
  const auto* physical = ability<PhysicalFields>(*op_);
  const std::size_t mapping = physical != nullptr ? space().bytes() + physical->mapping_workspace() : 0;
  const std::size_t resolving = 2 * field + (states_criterion_ ? op_->workspace() : solver_->workspace(1));
  return 2 * field * batch + std::max({mapping, resolving, solver_->workspace(batch)});
}

void SourceLoop::require_inside(int time, const std::string& path) const {
  const Lattice& lattice = *op_->space().lattice;
  if (!has_open_boundaries(*op_) || !on_boundary(lattice, time)) return;
  throw InputError(path, text("the source is at t = {}, on an open boundary, where quarks vanish; put it at 1 to {}",
                              time, lattice.global()[time_direction] - 2));
}

void SourceLoop::require_inside(const Source& source, const std::string& path) const {
  if (!has_open_boundaries(*op_)) return;
  const std::optional<std::array<int, 2>> times = source.possible_times(space());
  if (!times) return;
  const auto [first, last] = *times;
  const Lattice& lattice = *op_->space().lattice;
  if (first == last) return require_inside(first, path);
  if (!on_boundary(lattice, first) && !on_boundary(lattice, last)) return;
  throw InputError(
      path, text("its random time may lie on an open boundary, where quarks vanish; give it a `window` within 1 to {}",
                 lattice.global()[time_direction] - 2));
}

void SourceLoop::fill_own(const Visit& fill, int source, const Field& b) const {
  const auto* physical = ability<PhysicalFields>(*op_);
  const Field eta = physical == nullptr ? b : Field(space());
  fill(source, eta);
  if (has_open_boundaries(*op_)) clear_boundary_slices(eta);
  if (physical != nullptr) physical->import_source(b, eta);
}

Field SourceLoop::physical_solution(const Field& x) const {
  const auto* physical = ability<PhysicalFields>(*op_);
  if (physical == nullptr) return x;
  Field psi(space());
  physical->export_solution(psi, x);
  return psi;
}

int SourceLoop::choose_batch(int sources) const {
  if (batch_) return std::min(*batch_, sources);
  constexpr int largest = 12;
  constexpr double usable = 0.8;  // The rest is for halos, sums and the allocator.
  const MemoryPool& pool = context_.backend()->pool();
  const double spare = usable * static_cast<double>(context_.spare_memory()) - static_cast<double>(pool.pending());
  int batch = std::min(sources, largest);
  while (batch > 1 && static_cast<double>(workspace(batch)) > spare) --batch;
  const int batches = (sources + batch - 1) / batch;
  return (sources + batches - 1) / batches;
}

void SourceLoop::run(int sources, const Visit& fill, const Visit& use, Json& report) const {
  run(sources, fill, nullptr, use, report, {});
}

void SourceLoop::run_by_slice(int sources, const Visit& fill, const Visit& use, Json& report,
                              const std::function<int(int)>& origin) const {
  run_by_slice(sources, fill, use, report, origin, {});
}

void SourceLoop::run_by_slice(int sources, const Visit& fill, const Visit& use, Json& report,
                              const std::function<int(int)>& origin, const OwnFields& own) const {
  const int slices = space().lattice->global()[time_direction];
  std::set<int> unresolved;
  const auto amend = [&](int source, const Field& x, const Field& b, SolveResult& result) {
    const std::vector<int> times = states_criterion_ ? unresolved_slices(*op_, x, b, result.true_residual)
                                                     : resolve_slices(*op_, *solver_, x, b, result);
    for (const int t : times) unresolved.insert((t + slices - (origin ? origin(source) : 0)) % slices);
  };
  run(sources, fill, amend, use, report, own);
  report["unresolved_slices"] = unresolved;
  if (unresolved.empty()) return;
  context_.log().warn(text("{}: the solutions do not resolve the time slices {}, so results there may be far off; {}",
                           path_, ranges_of(unresolved),
                           states_criterion_ ? "remove the solver's tolerance, and every slice is solved for"
                                             : "their squares are zero in double precision"));
}

void SourceLoop::run(int sources, const Visit& fill, const Amend& amend, const Visit& use, Json& report,
                     const OwnFields& own) const {
  const int batch = choose_batch(sources);
  solver_->forget();
  solver_->prepare();
  report["batch"] = batch;
  report["solves"] = Json::array();
  SolveResult worst;
  int fewest = std::numeric_limits<int>::max();
  bool all_vanish = has_open_boundaries(*op_);
  for (int first = 0; first < sources; first += batch) {
    const int count = std::min(batch, sources - first);
    const auto b = make_fields(op_->space(), count);
    const auto x = make_fields(op_->space(), count);
    for (int i = 0; i < count; ++i) fill_own(fill, first + i, b[i]);
    all_vanish = all_vanish && std::ranges::max(norm2(b).read_real()) == 0;
    if (all_vanish && first + count == sources)
      throw InputError(path_, "its sources lie on an open boundary, where quarks vanish; put them within");
    for (int i = 0; own.guess && i < count; ++i) own.guess(first + i, x[i]);
    std::vector<SolveResult> results = solver_->solve(x, b, {.guess = own.guess != nullptr});

    std::string failure;
    for (int i = 0; i < count; ++i) {
      SolveResult& result = results[i];
      if (amend && result.converged) amend(first + i, x[i], b[i], result);
      Json entry{
          {"iterations", result.iterations}, {"true_residual", result.true_residual}, {"converged", result.converged}};
      if (!result.converged) entry["failure"] = result.failure;
      report["solves"].push_back(std::move(entry));
      if (!result.converged && failure.empty()) {
        failure = text("source {} has the residual {:.2e} after {} iterations: {}", first + i, result.true_residual,
                       result.iterations, result.failure);
      }
      fewest = std::min(fewest, result.iterations);
      worst.iterations = std::max(worst.iterations, result.iterations);
      worst.true_residual = std::max(worst.true_residual, result.true_residual);
    }
    if (!failure.empty()) throw NotConverged(failure);
    for (int i = 0; i < count; ++i) {
      if (own.solution) own.solution(first + i, x[i]);
      use(first + i, physical_solution(x[i]));
    }
  }
  solver_->forget();
  context_.log().note(text("{} solved in {} to {} iterations; largest true residual {:.2e}", sources, fewest,
                           worst.iterations, worst.true_residual));
}

}  // namespace trefoil
