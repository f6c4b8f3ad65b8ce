// The time of a sweep that replaces every row of a batch of Slater matrices, with delayed and with rank-1 updates.
#include "timing.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/job_keys.hpp"

namespace trefoil::bench {
namespace {

using slater::Array;
using slater::Engine;
using slater::EngineOptions;

/// The rows of all sweeps and walkers are windows on one array: noise, with a 1 added to every N-th number. That 1
/// falls on the diagonal, so that every matrix along the way is well conditioned.
class RowSupply {
 public:
  RowSupply(const std::shared_ptr<Backend>& backend, const EngineOptions& options, int sweeps)
      : n_(options.electrons),
        row_size_(options.row_size()),
        walkers_(options.walkers),
        numbers_((n_ + walkers_ + sweeps + 1) * row_size_),
        sent_(backend, numbers_.size()) {
    const double amplitude = 0.5 / std::sqrt(static_cast<double>(row_size_));
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      numbers_[i] =
          amplitude * gaussian_pair(RandomStream(1, "benchmark rows"), i, 0)[0] + (i % row_size_ == 0 ? 1 : 0);
    }
    sent_.write(numbers_);
  }

  /// Of all walkers, in the backend's memory. Sweep 0 is the start.
  std::span<const double> rows(int sweep, int electron) const {
    return sent_.span().subspan(offset(sweep, electron, 0), walkers_ * row_size_);
  }

  /// On the host.
  const double* row(int sweep, int electron, int walker) const { return &numbers_[offset(sweep, electron, walker)]; }

 private:
  std::size_t offset(int sweep, int electron, int walker) const {
    return (1 + sweep + electron + walker) * row_size_ - electron * (row_size_ / n_);
  }

  std::size_t n_;
  std::size_t row_size_;
  std::size_t walkers_;
  std::vector<double> numbers_;
  Array<double> sent_;
};

class BenchSlater final : public Task {
 public:
  explicit BenchSlater(const Config& config) : context_(config.context()), samples_(config.get<int>("samples")) {
    const int walkers = config.find<int>("walkers").value_or(context_.backend()->uses_host_memory() ? 1 : 128);
    config.settle("walkers", walkers);
    options_ = slater::settle_delay(config, {.electrons = config.get<int>("electrons"),
                                             .walkers = walkers,
                                             .complex = config.get<bool>("complex"),
                                             .precision = config.get<Precision>("precision"),
                                             .recompute = samples_ + 1,
                                             .portable = config.get<bool>("portable")});
  }

  std::size_t workspace() const override {
    const std::size_t before = context_.backend()->pool().declared();
    const std::array untouched{engine(*options_.delay), engine(1)};
    return context_.backend()->pool().declared() - before + matrix_size() * options_.walkers * sizeof(double);
  }

  void run(Json& report) override {
    const double bandwidth = report_bandwidth(context_, report);
    const RowSupply supply(context_.backend(), options_, samples_);
    const std::array engines{engine(*options_.delay), engine(1)};
    start(engines, supply);
    const auto [delayed, rank_one] = median_seconds(engines, supply);
    const double error = std::max(verified_error(*engines[0], supply), verified_error(*engines[1], supply));
    const double inversion = seconds_of(context_, [&] { engines[0]->recompute(); });
    require_same_determinants(*engines[0], *engines[1]);

    // A rank-1 update must at least read and write the inverse once.
    const double walkers = options_.walkers * context_.communicator().size();
    const double bytes = matrix_size() * (options_.precision == Precision::single ? 4.0 : 8.0);
    const double ratio = 2 * bytes * walkers * options_.electrons / rank_one / bandwidth;
    report["seconds_per_call"] = delayed / walkers;
    report["rank_one_seconds"] = rank_one / walkers;
    report["rank_one_bound_seconds"] = ratio * rank_one / walkers;
    report["inversion_seconds"] = inversion / walkers;
    report["speedup"] = rank_one / delayed;
    report["rank_one_stream_ratio"] = ratio;
    report["relative_error"] = error;
    context_.log().note(text("sweep of {} rows in {} walker{}, by {}: {:.4g} s with delay {}, {:.4g} s with rank 1",
                             options_.electrons, walkers, walkers == 1 ? "" : "s", engines[0]->description(), delayed,
                             *options_.delay, rank_one));
    context_.log().note(text("speedup {:.2f}; stream ratio of rank 1 {:.2f}; inversion {:.3g} s; verified to {:.1e}",
                             rank_one / delayed, ratio, inversion, error));
  }

 private:
  using Pair = std::array<std::unique_ptr<Engine>, 2>;

  std::size_t matrix_size() const { return options_.electrons * options_.row_size(); }
  double tolerance() const { return 20 * options_.electrons * epsilon(options_.precision); }

  std::unique_ptr<Engine> engine(int delay) const {
    EngineOptions options = options_;
    options.delay = delay;
    return context_.service<slater::Engines>()->make(options);
  }

  /// All walkers start from the same matrix.
  void start(const Pair& engines, const RowSupply& supply) const {
    std::vector<double> first;
    for (int e = 0; e < options_.electrons; ++e) {
      first.insert(first.end(), supply.row(0, e, 0), supply.row(0, e, 0) + options_.row_size());
    }
    const Array<double> matrices(context_.backend(), options_.walkers * first.size());
    matrices.write(first);
    for (int walker = 1; walker < options_.walkers; ++walker) {
      context_.backend()->queue_copy(matrices.data() + walker * first.size(), matrices.data(),
                                     first.size() * sizeof(double));
    }
    for (const auto& each : engines) each->set(matrices.span());
  }

  /// The two engines take turns. A sweep includes its last flush, and its measure of the drift.
  std::array<double, 2> median_seconds(const Pair& engines, const RowSupply& supply) const {
    const Array<Complex> ratios(context_.backend(), options_.walkers);
    const Array<std::uint8_t> accepted(context_.backend(), options_.walkers);
    accepted.write(std::vector<std::uint8_t>(options_.walkers, 1));
    std::array<std::vector<double>, 2> seconds;
    for (int sweep = 1; sweep <= samples_; ++sweep) {
      for (int i = 0; i < 2; ++i) {
        seconds[i].push_back(seconds_of(context_, [&] {
          for (int e = 0; e < options_.electrons; ++e) {
            engines[i]->ratio(e, supply.rows(sweep, e), ratios.span());
            engines[i]->accept(accepted.span());
          }
        }));
      }
    }
    for (std::vector<double>& times : seconds) std::ranges::sort(times);
    return {seconds[0][samples_ / 2], seconds[1][samples_ / 2]};
  }

  /// The largest element of A A^-1 v - v for the last walker, on the host. A fresh inverse would hide a wrong update.
  double verified_error(Engine& timed, const RowSupply& supply) const {
    const std::size_t n = options_.electrons;
    const int walker = options_.walkers - 1;
    const std::vector<Complex> inverse = timed.inverse(walker);
    std::vector<Complex> image(n);
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t e = 0; e < n; ++e) image[j] += inverse[j * n + e] * std::cos(e);
    }
    double error = 0;
    for (int e = 0; e < options_.electrons; ++e) {
      const double* row = supply.row(samples_, e, walker);
      Complex residual = -std::cos(e);
      for (std::size_t j = 0; j < n; ++j) {
        residual += (options_.complex ? Complex(row[2 * j], row[2 * j + 1]) : row[j]) * image[j];
      }
      if (!(std::abs(residual) <= tolerance()) || timed.statistics().drift_recomputations > 0) {
        throw std::runtime_error(text("the timed inverse is wrong with delay {}", *timed.options().delay));
      }
      error = std::max(error, std::abs(residual));
    }
    return error;
  }

  void require_same_determinants(Engine& fresh, Engine& updated) const {
    const std::vector<slater::LogDeterminant> wanted = fresh.log_determinants();
    const std::vector<slater::LogDeterminant> got = updated.log_determinants();
    for (std::size_t i = 0; i < got.size(); ++i) {
      const Complex quotient = std::exp(got[i].log_modulus - wanted[i].log_modulus) * got[i].phase / wanted[i].phase;
      if (!(std::abs(quotient - 1.0) <= samples_ * tolerance())) {
        throw std::runtime_error(text("the timed determinant of walker {} is wrong", i));
      }
    }
  }

  Context& context_;
  int samples_;
  EngineOptions options_;
};

TREFOIL_NODE("bench_slater", BenchSlater);

}  // namespace
}  // namespace trefoil::bench
