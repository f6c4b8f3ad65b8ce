#include "trefoil/gauge/force_check.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "trefoil/field/blas.hpp"

namespace trefoil {

ForceCheck check_force(const DynamicsKernels& kernels, GaugeField& gauge, const Field& force,
                       const std::function<double()>& action, double step, const RandomStream& stream) {
  const Field start(force.space());
  const Field momenta(force.space());
  copy(start, gauge.links());
  kernels.draw_momenta(momenta, stream);
  const auto action_at = [&](double time) {
    kernels.move_links(gauge.modify(), momenta, time);
    const double value = action();
    copy(gauge.modify(), start);
    return value;
  };
  const auto difference = [&](double time) {
    const double ahead = action_at(time);
    return (ahead - action_at(-time)) / (2 * time);
  };
  const double near = difference(step);
  const double estimate = (4 * near - difference(2 * step)) / 3;
  const double derivative = dot(momenta, force).read_real().front() / 2;
  return {derivative, estimate, std::abs(derivative - estimate) / std::max(norm(force) / std::numbers::sqrt2, 1.0)};
}

}  // namespace trefoil
