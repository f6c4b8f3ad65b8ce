// The coarse operator M = D + H. A site's eight hops are one wide matrix.
//
// The adjoint is gamma_5 (gamma_5 D^dagger gamma_5 + H) gamma_5: the outer factors are signs in packing and unpacking.
#include <vector>

#include "coarse_dslash.hpp"
#include "kernels.hpp"
#include "trefoil/halo.hpp"
#include "trefoil/stencil_plan.hpp"

namespace trefoil::coarse_dslash {
namespace {

class DenseHops final : public CoarseHops {
 public:
  /// A factor, and the halos that it points to.
  struct Hopping {
    Factor factor;
    DenseBuffer ghosts;
  };

  DenseHops(const Space& space, int positive, Precision storage)
      : space_(space), positive_(positive), storage_(storage), plan_(space.backend, space.lattice, 1) {
    for (int part = 0; part < lattice().parts(); ++part) {
      links_[part] = matrices(part, face_count * size());
      neighbours_[part] = Buffer(space.backend, sizeof(int) * face_count * lattice().sites_in(part));
    }
  }

  const Lattice& lattice() const { return *space_.lattice; }
  const Backend& backend() const { return *space_.backend; }
  int size() const { return space_.components; }
  int positive() const { return positive_; }
  int other(int part) const { return lattice().parts() - 1 - part; }
  Matrices links(int part) const { return links_[part].view(); }

  MatrixBuffer matrices(int part, int columns) const {
    return {space_.backend, lattice().sites_in(part), size(), columns, storage_};
  }

  DenseBuffer vectors(int part, std::size_t sources) const {
    return {space_.backend, static_cast<std::size_t>(lattice().sites_in(part)), sources, size()};
  }

  Placement placement(Adjoint adjoint) const {
    return {.shift = lattice().parts() - 1,
            .chirality = {size()},
            .width = size(),
            .negated_from = adjoint == Adjoint::yes ? positive_ : size()};
  }

  DenseBuffer packed(Fields fields, int part, Adjoint adjoint = Adjoint::no) const {
    require_space(fields, space_.with(fields.space().precision).with(fields.space().sites), fields.size());
    DenseBuffer dense = vectors(part, fields.size());
    pack(dense.view(), fields, part, placement(adjoint));
    return dense;
  }

  void set_columns(int face, int first, Fields columns) override {
    for (int part = 0; part < lattice().parts(); ++part) {
      store_columns(backend(), links(part), face * size() + first, packed(columns, part).view());
      if (!has_neighbours_) find_neighbours(part);
    }
    has_neighbours_ = true;
  }

  /// weight H in on the sites of `part`, where `in` is on the other one. It exchanges the halos.
  Hopping hopping(int part, const DenseBuffer& in, float weight) const {
    const auto& slots = plan_.first_slots();
    const Dense from = in.view();
    const DenseBuffer ghosts(space_.backend, slots.back(), from.sources, size());
    if (lattice().has_halos()) {
      const DenseBuffer sent(space_.backend, slots.back(), from.sources, size());
      if (lattice().sites_in(other(part)) > 0) {
        gather(backend(), sent.view(), from, plan_.slot_sites(other(part)), slots.back());
      }
      const std::size_t slot_bytes = number_bytes * from.sources * size();
      HaloExchange(space_.backend, lattice(), sent.buffer(), ghosts.buffer(), plan_.faces(slot_bytes)).finish();
    }
    return {{links(part), from, size(), weight, 0, face_count, neighbours_[part].as<int>(), ghosts.view()}, ghosts};
  }

 private:
  void find_neighbours(int part) {
    std::vector<int> table;
    for (int site = 0; site < lattice().sites_in(part); ++site) {
      for (int face = 0; face < face_count; ++face) {
        table.push_back(neighbour(lattice().coordinate_of(part, site), face / 2, face % 2 == 0 ? +1 : -1));
      }
    }
    space_.backend->copy_bytes(neighbours_[part].data(), table.data(), neighbours_[part].size());
  }

  /// As in Factor::table.
  int neighbour(Coordinate x, int direction, int step) const {
    Coordinate extents = lattice().local();
    const int next = x[direction] + step;
    if (!lattice().has_halo(direction) || (next >= 0 && next < extents[direction])) {
      x[direction] = (next + extents[direction]) % extents[direction];
      return lattice().index_of(x);
    }
    x[direction] = 0;
    extents[direction] = 1;
    const auto within_face = static_cast<int>(lexicographic(x, extents) / lattice().parts());
    return ~(plan_.first_slots()[face_of(direction, -step)] + within_face);
  }

  Space space_;
  int positive_;
  Precision storage_;
  mutable StencilPlan plan_;
  std::array<MatrixBuffer, 2> links_;
  std::array<Buffer, 2> neighbours_;
  bool has_neighbours_ = false;
};

class DenseMatrix final : public CoarseMatrix {
 public:
  explicit DenseMatrix(std::shared_ptr<const DenseHops> hops) : hops_(std::move(hops)) {
    for (int part = 0; part < hops_->lattice().parts(); ++part) {
      for (int adjoint = 0; adjoint < 2; ++adjoint) {
        diagonal_[part][adjoint] = hops_->matrices(part, hops_->size());
        if (has_parities()) inverse_[part][adjoint] = hops_->matrices(part, hops_->size());
      }
    }
  }

  void set_diagonal(Fields sums, double twist) override {
    require_space(sums, sums.space().with(Sites::all), hops_->size());
    for (int part = 0; part < hops_->lattice().parts(); ++part) {
      const DenseBuffer d = hops_->packed(sums, part);
      subtract_hops(backend(), d.view(), hops_->links(part), static_cast<float>(twist), hops_->positive());
      store(diagonal_[part], d);
      if (!has_parities()) continue;
      const DenseBuffer inverse = hops_->vectors(part, sums.size());
      invert(backend(), inverse.view(), d.view(), hops_->lattice().sites_in(part));
      store(inverse_[part], inverse);
    }
  }

  void apply(Part which, Fields out, Fields in, Adjoint adjoint) const override {
    std::array<std::optional<DenseBuffer>, 2> x;
    for (int part = in.space().first_part(); part < in.space().end_part(); ++part)
      x[part] = hops_->packed(in, part, adjoint);
    for (int part = out.space().first_part(); part < out.space().end_part(); ++part) {
      const DenseBuffer result = row(which, part, x, static_cast<int>(adjoint));
      unpack(out, part, result.view(), hops_->placement(adjoint), false);
    }
  }

  void hop(Fields out, Fields in, int face) const override {
    for (int part = 0; part < hops_->lattice().parts(); ++part) {
      const DenseBuffer x = hops_->packed(in, hops_->other(part));
      DenseHops::Hopping hopping = hops_->hopping(part, x, 1);
      hopping.factor.first = face;
      hopping.factor.count = 1;
      unpack(out, part, product(part, hopping.factor).view(), hops_->placement(Adjoint::no), false);
    }
  }

 private:
  using WithAdjoint = std::array<MatrixBuffer, 2>;

  const Backend& backend() const { return hops_->backend(); }
  bool has_parities() const { return hops_->lattice().parts() == 2; }

  void store(const WithAdjoint& stored, const DenseBuffer& dense) const {
    store_columns(backend(), stored[0].view(), 0, dense.view());
    store_columns(backend(), stored[1].view(), 0, dense.view(), {.adjoint = true, .split = hops_->positive()});
  }

  DenseBuffer product(int part, const Factor& first, const std::optional<Factor>& second = std::nullopt) const {
    DenseBuffer out = hops_->vectors(part, first.in.sources);
    multiply(backend(), out.view(), first, second);
    return out;
  }

  DenseBuffer row(Part which, int p, const std::array<std::optional<DenseBuffer>, 2>& x, int adjoint) const {
    const int q = hops_->other(p);
    const auto diagonal = [&] { return Factor{diagonal_[p][adjoint].view(), x[p].value().view()}; };
    const auto inverted = [&](int part, const DenseBuffer& in) {
      return product(part, {inverse_[part][adjoint].view(), in.view()});
    };
    switch (which) {
      case Part::whole:
        return product(p, hops_->hopping(p, x[q].value(), 1).factor, diagonal());
      case Part::diagonal:
        return product(p, diagonal());
      case Part::diagonal_inverse:
        return inverted(p, x[p].value());
      case Part::off_diagonal:
        return product(p, hops_->hopping(p, x[q].value(), 1).factor);
      case Part::schur:
        break;
    }
    const DenseBuffer there = inverted(q, product(q, hops_->hopping(q, x[p].value(), 1).factor));
    return product(p, hops_->hopping(p, there, -1).factor, diagonal());
  }

  std::shared_ptr<const DenseHops> hops_;
  std::array<WithAdjoint, 2> diagonal_;  ///< By part.
  std::array<WithAdjoint, 2> inverse_;
};

}  // namespace

std::shared_ptr<CoarseHops> make_hops(const Space& space, int positive, Precision storage) {
  return std::make_shared<DenseHops>(space, positive, storage);
}

std::unique_ptr<CoarseMatrix> make_matrix(std::shared_ptr<const CoarseHops> hops) {
  return std::make_unique<DenseMatrix>(std::static_pointer_cast<const DenseHops>(std::move(hops)));
}

}  // namespace trefoil::coarse_dslash
