// The inverse of a small coarse operator. Each site keeps its rows, which span the whole lattice.
#include "dense_hops.hpp"

namespace trefoil::coarse_dslash {
namespace {

class DenseInverse final : public CoarseInverse {
 public:
  DenseInverse(std::shared_ptr<const DenseHops> hops, DenseProduct product)
      : hops_(std::move(hops)),
        product_(std::move(product)),
        part_(hops_->lattice().parts() - 1),
        order_(hops_->lattice().sites_in(part_) * hops_->size()),
        rows_{hops_->matrices(part_, order_), hops_->matrices(part_, order_)},
        zeros_(hops_->space().backend, sizeof(int) * face_count * hops_->lattice().sites_in(part_)) {}

  std::size_t workspace() const override { return 3 * number_bytes * order_ * order_; }

  void update() override {
    const Backend& backend = hops_->backend();
    const DenseBuffer unit = hops_->vectors(part_, order_);
    set_unit_matrix(backend, unit.view());
    const DenseBuffer columns = product_(unit);
    Dense inverse = columns.view();
    Dense adjoint = unit.view();
    invert_by_blocks(backend, inverse, adjoint);
    store_columns(backend, rows_[0].view(), 0, order_, inverse);
    store_columns(backend, rows_[1].view(), 0, order_, adjoint);
    zeros_.backend().fill_bytes(zeros_.data(), 0, zeros_.size());
  }

  /// The whole lattice is one block, whose vector all sites read.
  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    const Space& space = hops_->space();
    const Space solved = space.with(in.space().precision).with(part_ == 0 ? Sites::all : Sites::odd);
    require_space(in, solved, out.size());
    require_space(out, solved.with(out.space().precision), in.size());
    const DenseBuffer whole(space.backend, 1, in.size(), order_);
    pack(whole.view(), in, part_,
         {.block = space.lattice->local(), .chirality = {hops_->size()}, .width = hops_->size(), .slot_shift = part_});
    const DenseBuffer result = hops_->vectors(part_, in.size());
    multiply(hops_->backend(), result.view(),
             {.a = rows_[static_cast<int>(adjoint)].view(), .in = whole.view(), .table = zeros_.as<int>()});
    unpack(out, part_, result.view(), hops_->placement(Adjoint::no), false);
  }

 private:
  std::shared_ptr<const DenseHops> hops_;
  DenseProduct product_;
  int part_;
  int order_;
  std::array<MatrixBuffer, 2> rows_;  ///< Of the inverse, and of its adjoint.
  Buffer zeros_;                      ///< As Factor::table.
};

}  // namespace

std::unique_ptr<CoarseInverse> make_inverse(std::shared_ptr<const DenseHops> hops, DenseProduct product) {
  return std::make_unique<DenseInverse>(std::move(hops), std::move(product));
}

}  // namespace trefoil::coarse_dslash
