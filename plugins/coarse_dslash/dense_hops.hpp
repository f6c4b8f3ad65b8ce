// The hops H of a coarse operator. A site's eight are one wide matrix.
#pragma once

#include "coarse_dslash.hpp"
#include "kernels.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::coarse_dslash {

class DenseHops final : public CoarseHops {
 public:
  /// Arguments of a kernel, and the halos that they point to.
  template <class Arguments>
  struct WithHalos {
    Arguments arguments;
    DenseBuffer ghosts;
  };

  DenseHops(const Space& space, int positive, Precision storage);

  void set_columns(int direction, int first, Fields columns) override;
  void complete() override;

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

  /// weight H in on the sites of `part`, where `in` is on the other one. It exchanges the halos, from `faces` if those
  /// of `in` have been collected already.
  WithHalos<Factor> hopping(int part, const DenseBuffer& in, float weight,
                            const std::optional<DenseBuffer>& faces = std::nullopt) const;

  /// The same from the terms h_f of FusedHops, which already hold their links.
  WithHalos<FusedHops::SecondHop> second_hop(int part, const DenseBuffer& hop_terms, float weight,
                                             const DenseBuffer& faces) const;

 private:
  /// Returns what arrives.
  DenseBuffer exchange(const DenseBuffer& sent) const;
  void find_neighbours(int part);
  int neighbour(Coordinate x, int direction, int step) const;

  Space space_;
  int positive_;
  Precision storage_;
  mutable StencilPlan plan_;
  std::array<MatrixBuffer, 2> links_;
  std::array<Buffer, 2> neighbours_;  ///< As Factor::table.
  bool has_neighbours_ = false;
};

}  // namespace trefoil::coarse_dslash
