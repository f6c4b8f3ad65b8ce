// The hops H of a coarse operator. A site's eight are one wide matrix.
#pragma once

#include <functional>

#include "coarse_dslash.hpp"
#include "kernels.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::coarse_dslash {

class DenseHops final : public CoarseHops {
 public:
  DenseHops(const Space& space, int positive, Precision storage);

  void set_columns(int direction, int first, Fields columns) override;
  void complete() override;

  const Space& space() const { return space_; }
  const Lattice& lattice() const { return *space_.lattice; }
  const Backend& backend() const { return *space_.backend; }
  int size() const { return space_.components; }
  int positive() const { return positive_; }
  int other(int part) const { return lattice().parts() - 1 - part; }
  Matrices links(int part) const { return links_[part].view(); }

  MatrixBuffer matrices(int part, int columns) const;
  DenseBuffer vectors(int part, std::size_t sources) const;

  /// With Adjoint::yes, packing and unpacking multiply by gamma_5.
  Placement placement(Adjoint adjoint) const;
  DenseBuffer packed(Fields fields, int part, Adjoint adjoint = Adjoint::no) const;

  /// A vector for each slot of the halos, and a kernel's way to fill them.
  DenseBuffer slots(std::size_t sources) const;
  FusedHops::Outgoing outgoing(const DenseBuffer& slots) const;

  /// What the hop to `part` sends, where `in` is on the other part.
  DenseBuffer faces(int part, const DenseBuffer& in) const;

  /// Exchanges halos, and returns them. `compute(ghosts, sites)` is called for the sites of `part` that need none while
  /// they travel, and then for the others.
  template <class Compute>
  DenseBuffer exchange(int part, const DenseBuffer& sent, const Compute& compute) const {
    const int sites = lattice().sites_in(part);
    if (!lattice().has_halos()) {
      compute(sent.view(), Selection{sites});
      return sent;
    }
    const int sources = sent.view().sources;
    DenseBuffer ghosts = slots(sources);
    HaloExchange halos(space_.backend, lattice(), sent.buffer(), ghosts.buffer(),
                       plan_.faces(number_bytes * sources * size()));
    const int early = halos.travels() ? interior_[part] : 0;
    if (early > 0) compute(ghosts.view(), Selection{early, order_[part].as<int>()});
    halos.finish();
    compute(ghosts.view(), Selection{sites - early, early > 0 ? order_[part].as<int>() + early : nullptr});
    return ghosts;
  }

  /// weight H in on these sites of `part`.
  Factor hopping(int part, const DenseBuffer& in, float weight, Dense ghosts, Selection sites) const {
    return {links(part), in.view(), size(), weight, 0, face_count, neighbours(part), ghosts, 0, sites};
  }

  /// As Factor::table.
  const int* neighbours(int part) const { return neighbours_[part].as<int>(); }

 private:
  void find_neighbours(int part);
  int neighbour(Coordinate x, int direction, int step) const;

  Space space_;
  int positive_;
  Precision storage_;
  mutable StencilPlan plan_;
  std::array<MatrixBuffer, 2> links_;
  std::array<Buffer, 2> neighbours_;
  std::array<Buffer, 2> order_;  ///< The sites, with the `interior_` first that need no halo.
  std::array<int, 2> interior_{};
  bool has_neighbours_ = false;
};

/// An operator on the sites of the last part.
using DenseProduct = std::function<DenseBuffer(const DenseBuffer&)>;

std::unique_ptr<CoarseInverse> make_inverse(std::shared_ptr<const DenseHops> hops, DenseProduct product);

}  // namespace trefoil::coarse_dslash
