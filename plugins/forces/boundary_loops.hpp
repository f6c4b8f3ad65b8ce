// The spatial loops on the two slices of an open boundary.
#pragma once

#include "trefoil/core/context.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::forces {

/// It gives the slices to the kernels of a periodic field, on a thin lattice where slices of zeros keep them apart.
class BoundaryLoops {
 public:
  BoundaryLoops(Context& context, const Space& links);

  /// As the functions of DynamicsKernels, for these loops alone.
  double action(const Field& links, LoopWeights weights) const;
  void add_force(const Field& force, const Field& links, LoopWeights weights) const;
  std::size_t workspace() const;

 private:
  /// The local times of the boundary slices on this rank. The n-th is the slice 2 n of the thin lattice.
  std::vector<int> times_;
  Coordinate slice_;
  Space thin_;
  std::shared_ptr<const DynamicsKernels> kernels_;

  Field gathered(const Field& field) const;
};

}  // namespace trefoil::forces
