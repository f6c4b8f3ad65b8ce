// The coarse operator M = D + H.
//
// The adjoint is gamma_5 (gamma_5 D^dagger gamma_5 + H) gamma_5: the outer factors are signs in packing and unpacking.
#include "dense_hops.hpp"

namespace trefoil::coarse_dslash {
namespace {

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
    Application application{*this, packed(in, adjoint), adjoint};
    unpack_all(out, rows(application, which, out.space()), adjoint);
  }

  /// The vectors stay packed from step to step.
  void take_steps(Part which, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override {
    Application application{*this, packed(x, adjoint), adjoint, packed(b, adjoint)};
    for (const Complex weight : weights) {
      application.weight = weight;
      application.x = rows(application, which, x.space());
    }
    unpack_all(x, application.x, adjoint);
  }

  void hop(Fields out, Fields in, int face) const override {
    for (int part = 0; part < hops_->lattice().parts(); ++part) {
      const DenseBuffer x = hops_->packed(in, hops_->other(part));
      const DenseBuffer result = hops_->vectors(part, in.size());
      hops_->exchange(part, hops_->faces(part, x), [&](Dense ghosts, Selection sites) {
        Factor hopping = hops_->hopping(part, x, 1, ghosts, sites);
        hopping.first = face;
        hopping.count = 1;
        multiply(backend(), result.view(), hopping);
      });
      unpack(out, part, result.view(), hops_->placement(Adjoint::no), false);
    }
  }

  std::unique_ptr<CoarseInverse> inverse() const override {
    return make_inverse(hops_, [this](const DenseBuffer& x) {
      return has_parities() ? row({*this, {std::nullopt, x}, Adjoint::no}, Part::schur, 1)
                            : row({*this, {x}, Adjoint::no}, Part::whole, 0);
    });
  }

 private:
  using WithAdjoint = std::array<MatrixBuffer, 2>;
  using ByPart = std::array<std::optional<DenseBuffer>, 2>;

  /// The matrix times x; or with b, the step x + weight (b - that).
  struct Application {
    const DenseMatrix& matrix;
    ByPart x;
    Adjoint adjoint;
    ByPart b = {};
    Complex weight = 0;
    std::optional<DenseBuffer> faces = std::nullopt;  ///< Of x on its first part, if the last step has left them.

    const DenseBuffer& in(int part) const { return x[part].value(); }
    Factor diagonal(int part) const {
      return {matrix.diagonal_[part][static_cast<int>(adjoint)].view(), in(part).view()};
    }
    Matrices inverse(int part) const { return matrix.inverse_[part][static_cast<int>(adjoint)].view(); }

    std::optional<Step> step(int part) const {
      const std::optional<DenseBuffer>& source = b[part];
      return source ? std::optional(Step{in(part).view(), source->view(), weight}) : std::nullopt;
    }
  };

  const Backend& backend() const { return hops_->backend(); }
  bool has_parities() const { return hops_->lattice().parts() == 2; }

  void store(const WithAdjoint& stored, const DenseBuffer& dense) const {
    store_columns(backend(), stored[0].view(), 0, hops_->size(), dense.view());
    store_columns(backend(), stored[1].view(), 0, hops_->size(), dense.view(),
                  {.adjoint = true, .split = hops_->positive()});
  }

  ByPart packed(Fields fields, Adjoint adjoint) const {
    ByPart dense;
    for (int part = fields.space().first_part(); part < fields.space().end_part(); ++part)
      dense[part] = hops_->packed(fields, part, adjoint);
    return dense;
  }

  void unpack_all(Fields fields, const ByPart& dense, Adjoint adjoint) const {
    for (int part = fields.space().first_part(); part < fields.space().end_part(); ++part)
      unpack(fields, part, dense[part].value().view(), hops_->placement(adjoint), false);
  }

  DenseBuffer product(int part, const Factor& factor) const {
    DenseBuffer out = hops_->vectors(part, factor.in.sources);
    multiply(backend(), out.view(), factor);
    return out;
  }

  /// weight H in + second, on the sites of `part`.
  DenseBuffer hopped(int part, const DenseBuffer& in, float weight, const std::optional<Factor>& second = std::nullopt,
                     const std::optional<Step>& step = std::nullopt) const {
    DenseBuffer out = hops_->vectors(part, in.view().sources);
    hops_->exchange(part, hops_->faces(part, in), [&](Dense ghosts, Selection sites) {
      multiply(backend(), out.view(), hops_->hopping(part, in, weight, ghosts, sites), second, step);
    });
    return out;
  }

  /// All ranks decide alike, since the fused hops exchange other halos than the plain ones.
  bool fuses_hops(int sources) const {
    return fused_hops_ && has_parities() && volume(hops_->lattice().local()) > 1 &&
           fused_hops_->suits(hops_->links(0), sources);
  }

  ByPart rows(Application& a, Part which, const Space& out) const {
    const int p = out.first_part();
    ByPart results;
    if ((which == Part::whole || which == Part::schur) && fuses_hops(a.in(p).view().sources)) {
      return fused_rows(a, which, p);
    }
    for (int part = p; part < out.end_part(); ++part) results[part] = row(a, which, part);
    return results;
  }

  DenseBuffer row(const Application& a, Part which, int p) const {
    const int q = hops_->other(p);
    switch (which) {
      case Part::whole:
        return hopped(p, a.in(q), 1, a.diagonal(p), a.step(p));
      case Part::diagonal:
        return product(p, a.diagonal(p));
      case Part::diagonal_inverse:
        return product(p, {a.inverse(p), a.in(p).view()});
      case Part::off_diagonal:
        return hopped(p, a.in(q), 1);
      case Part::schur:
        break;
    }
    const DenseBuffer there = product(q, {a.inverse(q), hopped(q, a.in(p), 1).view()});
    return hopped(p, there, -1, a.diagonal(p), a.step(p));
  }

  /// M x, or its Schur complement on the part p, from the links of the other part alone. See FusedHops.
  ByPart fused_rows(Application& a, Part which, int p) const {
    const int q = hops_->other(p);
    const bool schur = which == Part::schur;
    const DenseBuffer hop_terms = hops_->vectors(q, face_count);
    const DenseBuffer face_terms = hops_->slots(1);
    ByPart results;
    if (!schur) results[q] = hops_->vectors(q, 1);
    hops_->exchange(q, a.faces ? *a.faces : hops_->faces(q, a.in(p)), [&](Dense ghosts, Selection sites) {
      fused_hops_->first_hop(
          backend(), {hops_->hopping(q, a.in(p), 1, ghosts, sites), schur ? Factor{a.inverse(q), {}} : a.diagonal(q),
                      hop_terms.view(), hops_->positive(), hops_->outgoing(face_terms),
                      results[q] ? std::optional(results[q]->view()) : std::nullopt, schur ? std::nullopt : a.step(q)});
    });
    const Dense out = results[p].emplace(hops_->vectors(p, 1)).view();
    const FusedHops::Outgoing outgoing =
        a.step(p) ? hops_->outgoing(a.faces.emplace(hops_->slots(1))) : FusedHops::Outgoing{};
    hops_->exchange(p, face_terms, [&](Dense ghosts, Selection sites) {
      Factor diagonal = a.diagonal(p);
      diagonal.selected = sites;
      const FusedHops::SecondHop hop{hop_terms.view(), hops_->neighbours(p), ghosts, schur ? -1.0F : 1.0F, outgoing};
      fused_hops_->second_hop(backend(), out, diagonal, hop, a.step(p));
    });
    return results;
  }

  std::shared_ptr<const DenseHops> hops_;
  std::array<WithAdjoint, 2> diagonal_;  ///< By part.
  std::array<WithAdjoint, 2> inverse_;
  std::unique_ptr<FusedHops> fused_hops_ = fused_hops();
};

}  // namespace

std::unique_ptr<CoarseMatrix> make_matrix(std::shared_ptr<const CoarseHops> hops) {
  return std::make_unique<DenseMatrix>(std::static_pointer_cast<const DenseHops>(std::move(hops)));
}

}  // namespace trefoil::coarse_dslash
