// A term that holds the mean plaquette p near a target: S = stiffness / 2 * W^2, with W = 6 V (target - p).
#include "trefoil/config.hpp"
#include "trefoil/context.hpp"
#include "trefoil/dynamics.hpp"
#include "trefoil/force_term.hpp"
#include "trefoil/halo.hpp"

namespace {

class PlaquettePin final : public trefoil::ForceTerm {
 public:
  explicit PlaquettePin(const trefoil::Config& config)
      : kernels_(config.context().service<trefoil::DynamicsKernels>()),
        target_(config.get<double>("target")),
        stiffness_(config.get<double>("stiffness")) {}

  double action(const trefoil::GaugeField& gauge) override {
    const double w = excess(gauge.links());
    return stiffness_ / 2 * w * w;
  }

  void add_force(const trefoil::Field& force, const trefoil::GaugeField& gauge, double weight) override {
    kernels_->add_loop_force(force, gauge.links(), {weight * stiffness_ * excess(gauge.links()), 0});
  }

  std::size_t workspace(const trefoil::GaugeField& gauge) const override {
    return border_bytes(gauge.links().space(), 1);
  }

 private:
  /// W, from Wilson's action at beta = 1, which is 6 V (1 - p).
  double excess(const trefoil::Field& links) const {
    const auto plaquettes = static_cast<double>(6 * trefoil::volume(links.lattice().global()));
    return kernels_->loop_action(links, {1, 0}) - plaquettes * (1 - target_);
  }

  std::shared_ptr<const trefoil::DynamicsKernels> kernels_;
  double target_;
  double stiffness_;
};

TREFOIL_NODE("plaquette_pin", PlaquettePin);

}  // namespace
