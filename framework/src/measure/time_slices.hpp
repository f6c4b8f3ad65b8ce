// A heavy quark's propagator falls by many orders of magnitude along time, and |b - A x| / |b| says nothing about its
// tail. What bounds the relative error of a slice is that slice's own |b - A x| / |x|.
#pragma once

#include <vector>

#include "trefoil/linear/solver.hpp"

namespace trefoil {

/// The global times at which x is zero, or that ratio is above 100 times the solve's true residual; this bound is kept
/// between 1e-6 and 0.05. None if b is zero. Collective.
std::vector<int> unresolved_slices(const Operator& op, const Field& x, const Field& b, double true_residual);

/// Improves x until the ratio is below 1e-8 on every slice, and adds that work to `result`. Returns the slices that are
/// unresolved all the same, since they underflow. Collective.
std::vector<int> resolve_slices(const Operator& op, BoundSolver& solver, const Field& x, const Field& b,
                                SolveResult& result);

}  // namespace trefoil
