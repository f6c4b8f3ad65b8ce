#include "boundary_loops.hpp"

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil::forces {

BoundaryLoops::BoundaryLoops(Context& context, const Space& links)
    : slice_(links.lattice->local()), thin_(links), kernels_(context.service<DynamicsKernels>()) {
  const Lattice& lattice = *links.lattice;
  for (const int t : {0, slice_[time_direction] - 1}) {
    if (on_boundary(lattice, lattice.origin()[time_direction] + t)) times_.push_back(t);
  }
  slice_[time_direction] = 1;
  Coordinate extents = lattice.global();
  extents[time_direction] = 2 * std::max(2, lattice.grid()[time_direction]);
  thin_.lattice = std::make_shared<Lattice>(extents, lattice.grid(), context.partition());
}

Field BoundaryLoops::gathered(const Field& field) const {
  Field thin(thin_);
  set_zero(thin);
  for (int n = 0; n < std::ssize(times_); ++n) copy_box(thin, {0, 0, 0, 2 * n}, field, {0, 0, 0, times_[n]}, slice_);
  return thin;
}

/// Every other loop has a link of zeros, and adds its whole weight.
double BoundaryLoops::action(const Field& links, LoopWeights weights) const {
  const Coordinate& extents = thin_.lattice->global();
  const double per_spatial_plane = weights.plaquette + 2 * weights.rectangle;
  const double others =
      6 * per_spatial_plane * static_cast<double>(volume(extents) - lexicographic({0, 0, 0, 1}, extents));
  return kernels_->loop_action(gathered(links), weights) - others;
}

void BoundaryLoops::add_force(const Field& force, const Field& links, LoopWeights weights) const {
  const Field thin = gathered(force);
  kernels_->add_loop_force(thin, gathered(links), weights);
  for (int n = 0; n < std::ssize(times_); ++n) copy_box(force, {0, 0, 0, times_[n]}, thin, {0, 0, 0, 2 * n}, slice_);
}

std::size_t BoundaryLoops::workspace() const { return 2 * thin_.bytes() + border_bytes(thin_, 2); }

}  // namespace trefoil::forces
