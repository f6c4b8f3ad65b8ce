#include "trefoil/linear/solver_statistics.hpp"

#include <nlohmann/json.hpp>

namespace trefoil {

SolverStatistics::Timer::Timer(SolverStatistics& statistics, std::size_t sources) : statistics_(statistics) {
  statistics.solves_ += static_cast<std::int64_t>(sources);
  statistics.history_.clear();
  statistics.stride_ = 1;
  statistics.clock_->start();
}

SolverStatistics::Timer::~Timer() { statistics_.clock_->stop(); }

void SolverStatistics::time_on(std::shared_ptr<Backend> backend) {
  clock_ = backend->make_clock();
  backend_ = std::move(backend);
}

void SolverStatistics::record(int iteration, double residual) {
  constexpr std::size_t most_points = 200;
  const std::size_t size = history_.size();
  const bool repeats = size > 0 && history_.back().first == iteration;
  const bool crowded = size > 1 && history_.back().first - history_[size - 2].first < stride_;
  if (repeats || crowded) history_.pop_back();
  if (history_.size() == most_points) {
    for (std::size_t i = 0; i < most_points / 2; ++i) history_[i] = history_[2 * i];
    history_.resize(most_points / 2);
    stride_ = iteration / static_cast<int>(most_points / 2);
  }
  history_.emplace_back(iteration, residual);
}

void SolverStatistics::describe(Json& report) const {
  if (solves_ == 0) return;
  report["iterations"] = iterations;
  report["operator_applications"] = operator_applications;
  report["seconds"] = clock_->seconds();
  report["solves"] = solves_;
  report["residual_history"] = history_;
}

}  // namespace trefoil
