// All shifts of a source are first solved for together. Each is then checked, and solved for by itself if it falls
// short.
#include "multi_shift.hpp"

#include <algorithm>
#include <stdexcept>

#include "shifted_recurrence.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/batch.hpp"
#include "trefoil/linear/wrapped_operator.hpp"

namespace trefoil::krylov {
namespace {

class MultiShiftCg final : public BoundMultiShift {
 public:
  explicit MultiShiftCg(const Binding& binding) : binding_(binding) {
    if (!binding.op->positive()) {
      throw InputError(binding.config.path(),
                       "multi-shift CG needs a Hermitian positive operator, and the one that it is used on is not; "
                       "use it on the `normal` of that operator");
    }
    if (binding.nested) {
      binding.config.fail("preconditioner", "preconditioned shifts share no Krylov space; remove this key");
    }
    rough_factor(binding);  // From now on, its data counts towards the job's memory.
  }

  std::size_t workspace(std::size_t /*sources*/, std::size_t shifts) const override {
    return std::max(shifted_workspace(binding_, shifts), binding_.op->space().bytes() + shifted_workspace(binding_, 1));
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const std::vector<double>& shifts,
                                 const SolveRequest& request) override {
    if (request.guess || shifts.empty() ||
        !std::all_of(shifts.begin(), shifts.end(), [](double s) { return s >= 0; })) {
      throw std::invalid_argument("multi-shift CG takes one or more shifts that are not negative, and no guess");
    }
    std::vector<Field> repeated;
    for (const Field& source : b) repeated.insert(repeated.end(), shifts.size(), source);
    require_operands(x, binding_.op->space(), repeated, binding_.op->space());
    const ProfileRange range(*b.space().backend, binding_.config.path());
    const SolverStatistics::Timer timer(*binding_.statistics, b.size());

    std::vector<Binding> shifted(shifts.size(), binding_);  // for the checks
    for (std::size_t j = 0; j < shifts.size(); ++j) shifted[j].op = shifted_operator(binding_.op, shifts[j]);
    std::vector<SolveResult> results;
    for (std::size_t first = 0; first < x.size(); first += shifts.size()) {
      constexpr int patience = 8;
      std::vector<Convergence> systems;
      for (std::size_t n = first; n < first + shifts.size(); ++n) {
        systems.emplace_back(shifted[n - first], x[n], repeated[n], request.tolerance(n), patience, n == 0);
      }
      solve_source(systems, shifts, repeated[first]);
      std::ranges::copy(gather(systems, &Convergence::result), std::back_inserter(results));
    }
    return results;
  }

 private:
  void solve_source(std::vector<Convergence>& systems, const std::vector<double>& shifts, const Field& b) const {
    std::vector<ShiftedSystem> open;
    for (std::size_t j = 0; j < shifts.size(); ++j) {
      Convergence::start({&systems[j]}, false);
      if (!systems[j].finished()) open.push_back({&systems[j], shifts[j]});
    }
    if (!open.empty()) binding_.statistics->iterations += solve_shifted(binding_, open, b);

    const int limit = binding_.max_iterations.value();
    for (const ShiftedSystem& system : open) {
      Convergence& convergence = *system.convergence;
      while (!convergence.finished()) {
        const Field residual = Convergence::check({&convergence}).front();
        if (convergence.result().iterations >= limit) {
          convergence.give_up(text("`max_iterations` is {}; raise it", limit));
        }
        if (!convergence.finished()) binding_.statistics->iterations += solve_shifted(binding_, {system}, residual);
      }
    }
  }

  Binding binding_;
};

}  // namespace

std::unique_ptr<BoundMultiShift> multi_shift_cg(const Binding& binding) {
  return std::make_unique<MultiShiftCg>(binding);
}

}  // namespace trefoil::krylov
