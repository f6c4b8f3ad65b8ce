// P as one matrix for each block, chirality and part of the fine lattice. Its adjoint is stored too, so that both are
// read in the order in which the product is fastest.
#include <algorithm>
#include <functional>
#include <numeric>

#include "coarse_dslash.hpp"
#include "kernels.hpp"

namespace trefoil::coarse_dslash {
namespace {

Placement fine_placement(const Aggregation& aggregation) {
  const int components = aggregation.fine.components;
  const int run = std::min(aggregation.chirality.run, components);
  const int runs = (components - 1) / run + 1;
  return {.block = {aggregation.block(0), aggregation.block(1), aggregation.block(2), aggregation.block(3)},
          .chirality = {run, aggregation.chirality.by_parity},
          .kinds = aggregation.kinds(),
          .width = (runs + 1) / 2 * run,
          .slot_shift = aggregation.fine.lattice->parts() - 1};
}

class DenseProlongator final : public Prolongator {
 public:
  DenseProlongator(const Aggregation& aggregation, Precision storage)
      : fine_(aggregation.fine),
        coarse_(aggregation.coarse()),
        vectors_(aggregation.vectors),
        on_fine_(fine_placement(aggregation)),
        on_coarse_{.chirality = {vectors_}, .kinds = on_fine_.kinds, .width = vectors_},
        count_(static_cast<int>(coarse_.local_sites()) * on_fine_.kinds),
        rows_(static_cast<int>((volume(on_fine_.block) - 1) / fine_.lattice->parts() + 1) * on_fine_.width) {
    for (int part = 0; part < fine_.lattice->parts(); ++part) {
      up_[part] = MatrixBuffer(fine_.backend, count_, rows_, vectors_, storage);
      down_[part] = MatrixBuffer(fine_.backend, count_, vectors_, rows_, storage);
    }
  }

  std::size_t workspace() const override {
    return count_ * number_bytes * (std::size_t{1} * fine_.lattice->parts() * rows_ + vectors_);
  }

  void orthonormalise(Fields vectors) override {
    require_fit(vectors, fine_, vectors_);
    const DenseBuffer dense = packed_fine(vectors, std::nullopt);
    orthonormalise_sources(backend(), dense.view(), count_);
    for (int part = 0; part < fine_.lattice->parts(); ++part) {
      store_columns(backend(), up_[part].view(), 0, vectors_, dense.view().from(part * rows_));
      store_columns(backend(), down_[part].view(), 0, rows_, dense.view().from(part * rows_), {.adjoint = true});
    }
  }

  void prolong(Fields fine, Fields coarse, bool add) const override {
    require_fit(coarse, coarse_, fine.size());
    const DenseBuffer in(fine_.backend, count_, fine.size(), vectors_);
    for (int part = 0; part < coarse_.end_part(); ++part) pack(in.view(), coarse, part, on_coarse_);
    fill(fine, add, [&](Dense out, const Matrices& p) { multiply(backend(), out, {p, in.view()}); });
  }

  void columns(Fields fine, int first) const override {
    fill(fine, false, [&](Dense out, const Matrices& p) { load_columns(backend(), out, p, first, on_fine_.kinds); });
  }

  void restrict(Fields coarse, Fields fine, std::optional<int> face) const override {
    require_fit(coarse, coarse_, fine.size());
    require_fit(fine, fine_.with(fine.space().sites), fine.size());
    const DenseBuffer in = packed_fine(fine, face);
    const DenseBuffer out(fine_.backend, count_, fine.size(), vectors_);
    const int first = fine.space().first_part();
    std::optional<Factor> second;
    if (first + 1 < fine.space().end_part()) second = restriction(1, in.view().from(rows_), face);
    multiply(backend(), out.view(), restriction(first, in.view(), face), second);
    for (int part = 0; part < coarse_.end_part(); ++part) unpack(coarse, part, out.view(), on_coarse_, false);
  }

 private:
  const Backend& backend() const { return *fine_.backend; }

  static void require_fit(Fields fields, const Space& space, std::size_t count) {
    require_space(fields, space.with(fields.space().precision), count);
  }

  /// The sites on a block's forward face come in runs. This is the entries of a run, or 0 if they are not kept apart
  /// from those of other sites, or too few to be worth a term of their own.
  int face_run(std::optional<int> face) const {
    if (!face || *face != face_of(*face / 2, +1)) return 0;
    const auto sites =
        std::accumulate(on_fine_.block.begin(), on_fine_.block.begin() + *face / 2, 1, std::multiplies());
    return sites % 2 == 0 ? (sites >> on_fine_.slot_shift) * on_fine_.width : 0;
  }

  /// P^dagger on one part, without the columns that lie between the runs of the face.
  Factor restriction(int part, Dense in, std::optional<int> face) const {
    Factor factor{down_[part].view(), in};
    if (const int run = face_run(face); run > 0) {
      const int period = run * on_fine_.block[face.value() / 2];
      factor.length = run;
      factor.gap = period - run;
      factor.count = rows_ / period;
    }
    return factor;
  }

  /// A vector holds one part after the other.
  DenseBuffer packed_fine(Fields fine, std::optional<int> face) const {
    const Space& space = fine.space();
    const int parts = space.end_part() - space.first_part();
    DenseBuffer dense(space.backend, count_, fine.size(), parts * rows_);
    if (std::int64_t{count_} * parts * rows_ != space.local_sites() * space.components) dense.clear();
    Placement placement = on_fine_;
    placement.face = face;
    placement.skips_zeros = face_run(face) > 0;
    for (int n = 0; n < parts; ++n) pack(dense.view().from(n * rows_), fine, space.first_part() + n, placement);
    return dense;
  }

  /// Unpacks what `compute(out, P)` gives for each part.
  template <class Compute>
  void fill(Fields fine, bool add, const Compute& compute) const {
    require_fit(fine, fine_.with(fine.space().sites), fine.size());
    const DenseBuffer out(fine_.backend, count_, fine.size(), rows_);
    for (int part = fine.space().first_part(); part < fine.space().end_part(); ++part) {
      compute(out.view(), up_[part].view());
      unpack(fine, part, out.view(), on_fine_, add);
    }
  }

  Space fine_;
  Space coarse_;
  int vectors_;
  Placement on_fine_;
  Placement on_coarse_;
  int count_;  ///< Of the matrices of a part.
  int rows_;   ///< Of each, with room for the block that has the most sites of the part.
  std::array<MatrixBuffer, 2> up_;
  std::array<MatrixBuffer, 2> down_;
};

}  // namespace

std::unique_ptr<Prolongator> make_prolongator(const Aggregation& aggregation, Precision storage) {
  return std::make_unique<DenseProlongator>(aggregation, storage);
}

}  // namespace trefoil::coarse_dslash
