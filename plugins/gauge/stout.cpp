// Stout smearing, as a gauge field that follows another. One step is in service/smearing.hpp.
#include "trefoil/core/context.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/service/smearing.hpp"

namespace trefoil {
namespace {

class Stout final : public DerivedGaugeField, public ForcePullBack {
 public:
  explicit Stout(const Config& config)
      : DerivedGaugeField(config),
        kernels_(config.context().service<SmearingKernels>()),
        step_{config.get<double>("rho"),
              config.get<std::string>("directions") == "space" ? time_direction : dimensions},
        steps_(config.get<int>("steps")) {}

  std::size_t derive_workspace() const override {
    return (steps_ > 1 ? link_space().bytes() : 0) + border_bytes(link_space(), 1);
  }

  /// The links between the steps are computed again, since keeping them would cost every measurement their memory.
  void pull_back(const Field& force_on_u, const Field& force_on_v) const override {
    std::vector<Field> before_step{parent().links()};
    for (int n = 1; n < steps_; ++n) {
      before_step.emplace_back(link_space());
      kernels_->stout(before_step[n], before_step[n - 1], step_);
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
    return (steps_ > 1 ? steps_ + 1 : 1) * link_space().bytes() + 2 * border_bytes(link_space(), 1);
  }

 private:
  /// The steps write to v and to a spare field in turn, such that the last one writes to v.
  void derive(const Field& v, const Field& u) const override {
    const Field spare = steps_ > 1 ? Field(link_space()) : v;
    const Field* from = &u;
    for (int left = steps_; left > 0; --left) {
      const Field& to = left % 2 == 1 ? v : spare;
      kernels_->stout(to, *from, step_);
      from = &to;
    }
  }

  std::shared_ptr<const SmearingKernels> kernels_;
  StoutStep step_;
  int steps_;
};

TREFOIL_NODE("stout", Stout);

}  // namespace
}  // namespace trefoil
