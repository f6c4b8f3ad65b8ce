// Stout smearing, as a gauge field that follows another. One step is in service/smearing.hpp.
#include "repeated_smearing.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/shell_plan.hpp"
#include "trefoil/service/smearing.hpp"

namespace trefoil {
namespace {

class Stout final : public RepeatedSmearing, public ForcePullBack {
 public:
  explicit Stout(const Config& config)
      : RepeatedSmearing(config),
        kernels_(config.context().service<SmearingKernels>()),
        step_{config.get<double>("rho"), directions_of(config)} {}

  /// The links between the steps are computed again, since keeping them would cost every measurement their memory.
  void pull_back(const Field& force_on_u, const Field& force_on_v) const override {
    std::vector<Field> before_step{parent().links()};
    for (int n = 1; n < steps(); ++n) {
      before_step.emplace_back(link_space());
      smear(before_step[n], before_step[n - 1]);
    }
    Field later = force_on_v;
    for (; before_step.size() > 1; before_step.pop_back()) {
      const Field earlier(link_space());
      set_zero(earlier);
      kernels_->add_stout_force(earlier, before_step.back(), later, step_);
      later = earlier;
    }
    kernels_->add_stout_force(force_on_u, before_step.back(), later, step_);
  }

  /// The most is needed for the last step: the links before it, one force and the kernel's own field.
  std::size_t pull_back_workspace() const override {
    return (steps() > 1 ? steps() + 1 : 1) * link_space().bytes() + ShellPlan::table_bytes(*link_space().lattice) +
           std::max(step_workspace(), 2 * ShellPlan::bytes(link_space(), Reach::planes));
  }

 private:
  void smear(const Field& v, const Field& u) const override { kernels_->stout(v, u, step_); }
  std::size_t step_workspace() const override { return border_bytes(link_space(), 1); }

  std::shared_ptr<const SmearingKernels> kernels_;
  StoutStep step_;
};

TREFOIL_NODE("stout", Stout);

}  // namespace
}  // namespace trefoil
