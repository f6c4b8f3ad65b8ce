#include "trefoil/source_loop.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "trefoil/context.hpp"
#include "trefoil/format.hpp"

namespace trefoil {

SourceLoop::SourceLoop(const Config& config)
    : context_(config.context()),
      op_(config.node<Operator>("operator")),
      solver_(config.node<Solver>("solver")->bind(op_)),
      batch_(config.find<int>("batch")) {}

std::size_t SourceLoop::workspace(int batch) const { return 2 * space().bytes() * batch + solver_->workspace(batch); }

int SourceLoop::choose_batch(int sources) const {
  if (batch_) return std::min(*batch_, sources);
  constexpr int largest = 12;
  constexpr double usable = 0.8;  // The rest is for halos, sums and the allocator.
  const MemoryPool& pool = context_.backend()->pool();
  const double spare =
      usable * static_cast<double>(context_.spare_memory()) - static_cast<double>(pool.declared() - pool.in_use());
  int batch = std::min(sources, largest);
  while (batch > 1 && static_cast<double>(workspace(batch)) > spare) --batch;
  const int batches = (sources + batch - 1) / batch;
  return (sources + batches - 1) / batches;
}

void SourceLoop::run(int sources, const Visit& fill, const Visit& use, Json& report) const {
  const int batch = choose_batch(sources);
  solver_->forget();
  solver_->prepare();
  report["batch"] = batch;
  report["solves"] = Json::array();
  SolveResult worst;
  int fewest = std::numeric_limits<int>::max();
  for (int first = 0; first < sources; first += batch) {
    const int count = std::min(batch, sources - first);
    const auto b = make_fields(space(), count);
    const auto x = make_fields(space(), count);
    for (int i = 0; i < count; ++i) fill(first + i, b[i]);
    const std::vector<SolveResult> results = solver_->solve(x, b);

    std::string failure;
    for (int i = 0; i < count; ++i) {
      const SolveResult& result = results[i];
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
    for (int i = 0; i < count; ++i) use(first + i, x[i]);
  }
  context_.log().note(text("{} solved in {} to {} iterations; largest true residual {:.2e}", sources, fewest,
                           worst.iterations, worst.true_residual));
}

}  // namespace trefoil
