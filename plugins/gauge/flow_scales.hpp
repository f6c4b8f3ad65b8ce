// The scales that the flow's energy defines: t^2 E = reference at t0, and t d(t^2 E)/dt = reference at w0^2.
#pragma once

#include <optional>
#include <span>

namespace trefoil {

/// Each is the first solution, and is absent if the flow ended before it.
struct FlowScales {
  std::optional<double> t0, w0;
};

/// The times rise from 0. Between two of them, t^2 E is the polynomial through the four nearest.
FlowScales flow_scales(std::span<const double> times, std::span<const double> energy, double reference);

}  // namespace trefoil
