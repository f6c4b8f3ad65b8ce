// The Engine of every backend: its checks, its order of calls, and when it recomputes.
#include <algorithm>
#include <bit>
#include <numeric>

#include "inverses.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::slater {
namespace {

class CheckedEngine final : public Engine {
 public:
  CheckedEngine(const std::shared_ptr<Backend>& backend, const InverseKernels& kernels, const EngineOptions& options)
      : walkers_(options.walkers),
        rows_(walkers_ * options.row_size()),
        batch_{backend,
               options,
               {backend, rows_ * options.electrons},
               {backend, rows_},
               {backend, walkers_},
               {backend, walkers_}},
        inverses_(kernels.make(batch_)) {}

  const EngineOptions& options() const override { return batch_.options; }
  std::string description() const override { return inverses_->description(); }
  const EngineStatistics& statistics() const override { return statistics_; }

  void set(std::span<const double> matrices) override {
    require_size("matrices", matrices.size(), batch_.matrices.size());
    if (is_set_) {
      check();
      inverses_->flush();
    }
    batch_.refused.clear();
    selected_ = proposed_ = {};
    moves_ = 0;
    const std::vector<int> singular = inverses_->invert(matrices.data(), all_walkers());

    const std::size_t size = matrices.size() / walkers_;
    std::size_t first = 0;
    const auto keep_until = [&](std::size_t end) {
      batch_.backend->queue_copy(batch_.matrices.data() + first * size, matrices.data() + first * size,
                                 (end - first) * size * sizeof(double));
      first = end + 1;
    };
    for (const int walker : singular) keep_until(walker);
    keep_until(walkers_);
    batch_.backend->synchronize();
    refuse_singular(singular);
    is_set_ = true;
  }

  void gradient(int electron, std::span<const double> derivatives, std::span<Complex> gradients) override {
    contract(electron, checked(derivatives, 3, gradients));
  }

  void laplacian(int electron, std::span<const double> derivatives, std::span<Complex> laplacians) override {
    contract(electron, checked(derivatives, 1, laplacians));
  }

  void ratio(int electron, std::span<const double> values, std::span<Complex> ratios) override {
    propose(electron, values, ratios, {});
  }

  void ratio(int electron, std::span<const double> values, std::span<const double> derivatives,
             std::span<Complex> ratios, std::span<Complex> gradients) override {
    propose(electron, values, ratios, checked(derivatives, 3, gradients));
  }

  void accept(std::span<const std::uint8_t> accepted) override {
    require_size("accepted", accepted.size(), walkers_);
    if (!proposed_) throw InputError("there is no move to accept; propose one with `ratio`");
    select(*proposed_);
    inverses_->accept(*proposed_, accepted.data());
    selected_ = proposed_ = {};
    const bool ends_sweep = ++moves_ % options().electrons == 0;
    if (ends_sweep) maintain();
    if (ends_sweep || batch_.backend->uses_host_memory()) check();
  }

  void flush() override {
    require_set();
    inverses_->flush();
  }

  void recompute() override {
    flush();
    refresh(all_walkers());
    check();
  }

  void check() override {
    require_set();
    const std::vector<int> refused = batch_.refused.read();
    const auto failed = [](int mark) { return mark != 0; };
    const auto first = std::ranges::find_if(refused, failed);
    if (first == refused.end()) return;
    batch_.refused.clear();
    fail(static_cast<int>(first - refused.begin()), std::ranges::count_if(refused, failed),
         text("a move of electron {} was accepted with a ratio that is zero or not finite, and was not made; reject "
              "such moves",
              *first - 1));
  }

  std::vector<LogDeterminant> log_determinants() override {
    check();
    std::vector<LogDeterminant> result;
    for (const Determinant& determinant : batch_.determinants.read()) {
      const Complex phase(determinant.phase_re, determinant.phase_im);
      result.push_back({determinant.log_modulus, phase / std::abs(phase)});
    }
    return result;
  }

  std::vector<Complex> inverse(int walker) override {
    require_index("walker", walker, options().walkers);
    check();
    flush();
    std::vector<Complex> result = inverses_->columns(walker);
    const std::size_t n = options().electrons;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < i; ++j) std::swap(result[i * n + j], result[j * n + i]);
    }
    return result;
  }

 private:
  static void require_size(const char* name, std::size_t size, std::size_t wanted) {
    if (size != wanted) throw InputError(text("`{}` has {} elements, and this engine needs {}", name, size, wanted));
  }

  static void require_index(const char* name, int index, int count) {
    if (index < 0 || index >= count) throw InputError(text("there is no {} {}; use 0 to {}", name, index, count - 1));
  }

  void require_set() const {
    if (!is_set_) throw InputError("the engine has no matrices yet; call `set`, with none that is singular");
  }

  Contraction checked(std::span<const double> derivatives, int count, std::span<Complex> results) const {
    require_size("derivatives", derivatives.size(), count * rows_);
    require_size(count == 1 ? "laplacians" : "gradients", results.size(), count * walkers_);
    return {derivatives.data(), count, results.data()};
  }

  void select(int electron) {
    require_set();
    require_index("electron", electron, options().electrons);
    if (selected_ != electron) inverses_->select(electron);
    selected_ = electron;
  }

  void contract(int electron, const Contraction& contraction) {
    select(electron);
    inverses_->contract(contraction, nullptr);
  }

  void propose(int electron, std::span<const double> values, std::span<Complex> ratios, const Contraction& after) {
    require_size("values", values.size(), rows_);
    require_size("ratios", ratios.size(), walkers_);
    select(electron);
    batch_.backend->queue_copy(batch_.proposed.data(), values.data(), values.size_bytes());
    proposed_ = electron;
    inverses_->contract(after, ratios.data());
  }

  /// Each walker's own drift decides, so that its history does not depend on the batch that it is in.
  void maintain() {
    inverses_->flush();
    const bool scheduled = moves_ / options().electrons % *options().recompute == 0;
    std::vector<int> stale;
    const std::vector<double> drifts = inverses_->drifts();
    for (int walker = 0; walker < options().walkers; ++walker) {
      statistics_.largest_drift = std::max(statistics_.largest_drift, drifts[walker]);
      if (scheduled || !(drifts[walker] <= *options().max_drift)) stale.push_back(walker);
    }
    (scheduled ? statistics_.scheduled_recomputations : statistics_.drift_recomputations) += std::ssize(stale);
    if (!stale.empty()) refresh(stale);
  }

  void refresh(const std::vector<int>& walkers) {
    selected_ = {};
    refuse_singular(inverses_->invert(batch_.matrices.data(), walkers));
  }

  std::vector<int> all_walkers() const {
    std::vector<int> walkers(walkers_);
    std::iota(walkers.begin(), walkers.end(), 0);
    return walkers;
  }

  void refuse_singular(const std::vector<int>& walkers) const {
    if (walkers.empty()) return;
    fail(walkers.front(), std::ssize(walkers),
         "its matrix is singular or not finite; look for electrons that coincide, or orbitals that depend on each "
         "other");
  }

  [[noreturn]] void fail(int walker, std::ptrdiff_t count, const std::string& cause) const {
    throw WalkerError(options().first_walker + walker,
                      count == 1 ? cause : text("{} ({} walkers failed)", cause, count));
  }

  std::size_t walkers_;
  std::size_t rows_;  ///< The doubles in one row of every walker.
  Batch batch_;
  std::unique_ptr<Inverses> inverses_;
  bool is_set_ = false;
  std::optional<int> selected_;
  std::optional<int> proposed_;
  std::int64_t moves_ = 0;  ///< Since `set`.
  EngineStatistics statistics_;
};

class CheckedEngines final : public Engines {
 public:
  explicit CheckedEngines(Context& context)
      : backend_(context.backend()), kernels_(context.service<InverseKernels>()) {}

  EngineOptions settled(EngineOptions options) const override {
    require_positive("electrons", options.electrons);
    require_positive("walkers", options.walkers);
    if (options.precision == Precision::half) throw InputError("`precision` is half; use double or single");
    const bool single = options.precision == Precision::single;
    // A move costs k N, and its share of a flush's memory traffic N^2 / k.
    const auto balanced = static_cast<int>(std::bit_floor(static_cast<unsigned>(2 * std::sqrt(options.electrons))));
    options.delay = std::min(options.delay.value_or(balanced), options.electrons);
    options.recompute = options.recompute.value_or(single ? 10 : 100);
    options.max_drift = options.max_drift.value_or(single ? 1e-3 : 1e-8);
    require_positive("delay", *options.delay);
    require_positive("recompute", *options.recompute);
    require_positive("max_drift", *options.max_drift);
    return options;
  }

  std::unique_ptr<Engine> make(const EngineOptions& options) const override {
    return std::make_unique<CheckedEngine>(backend_, *kernels_, settled(options));
  }

 private:
  static void require_positive(const char* name, double value) {
    if (!(value > 0)) throw InputError(text("`{}` is {}; give a value above 0", name, value));
  }

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const InverseKernels> kernels_;
};

TREFOIL_SERVICE(Engines::service, CheckedEngines);

}  // namespace
}  // namespace trefoil::slater
