// What the kernels of a Pass share. A site keeps its eight links whole and with their phases, since all slices share
// them.
#pragma once

#include "kernels.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/packed_format.hpp"
#include "trefoil/sdk/spinor.hpp"
#include "trefoil/sdk/stencil.hpp"
#include "trefoil/sdk/su3.hpp"

namespace trefoil::moebius {

/// A group for each face. That of a backward hop holds U_d(x - d)^dagger.
template <class Format>
using StoredLinks = sdk::View<std::conditional_t<std::is_same_v<Format, sdk::Half>, sdk::UnitHalf,
                                                 std::conditional_t<sdk::on_gpu && std::is_same_v<Format, sdk::Single>,
                                                                    sdk::Packed<float, false>, Format>>,
                              9>;

/// A Mixing, as kernels see it.
struct Rows {
  Rows() = default;
  explicit Rows(const Mixing* mixing)
      : entries(mixing != nullptr ? mixing->entries() : nullptr), width(mixing != nullptr ? mixing->width() : 0) {}

  /// sum += the row s, on one chirality. `slice_of` gives the spinor of a slice.
  template <int Chirality, class R, class Slices>
  TREFOIL_INLINE void add(sdk::HalfSpinor<R>& sum, int s, int slices, const Slices& slice_of) const {
    const Mixing::Entry* row = entries + (Chirality * slices + s) * width;
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < width; ++n) {
      const R weight =
          std::is_same_v<sdk::Element<R>, double> ? sdk::broadcast<R>(row[n].wide) : sdk::broadcast<R>(row[n].narrow);
      const auto& psi = slice_of(row[n].column);
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) sum[i] = sum[i] + weight * psi[6 * Chirality + i];
    }
  }

#if TREFOIL_GPU
  /// The row s times a field in single or half, if the width is 2. No loop holds up its loads.
  template <sdk::Reuse Hint, class Format>
  TREFOIL_INLINE sdk::Spinor<float> two_terms(const sdk::View<Format, 12>& field, sdk::Site<1> site, int s,
                                              int slices) const {
    sdk::Spinor<float> sum;
    TREFOIL_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      const Mixing::Entry* row = entries + (chirality * slices + s) * 2;
      float factors[2] = {row[0].narrow, row[1].narrow};
      const auto first = field.template load_unscaled<Hint>(site, row[0].column, factors[0]);
      const auto second = field.template load_unscaled<Hint>(site, row[1].column, factors[1]);
      TREFOIL_UNROLL
      for (int i = 6 * chirality; i < 6 * chirality + 6; ++i) sum[i] = factors[0] * first[i] + factors[1] * second[i];
    }
    return sum;
  }
#endif

  const Mixing::Entry* entries = nullptr;
  int width = 0;
};

/// A halo holds projected spinors. Its item is source Ls + s.
template <class Format>
struct SliceCarrier {
  using R = sdk::Simd<typename Format::Real, sdk::lanes_for<Format>>;

  sdk::BatchView<Format, 12> in;
  sdk::Divisor by_slices;
  typename Format::Real sign;  ///< +1 for H and -1 for its adjoint.

  template <int Direction, int Step, class Place>
  TREFOIL_STAGE sdk::HalfSpinor<R> carry(Place site, int item) const {
    const int source = by_slices.quotient(item);
    return sdk::project<Direction>(in[source].load(site, item - source * in.groups), sdk::broadcast<R>(Step * sign));
  }
};

template <class Format>
struct PassData {
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr bool items_share_data = true;
  using R = sdk::Simd<typename Format::Real, lanes>;
  using Spinor = sdk::Spinor<R>;
  using Site = sdk::Site<lanes>;
  using Point = sdk::Point<lanes>;

  sdk::Geometry geometry;
  int part, slices;
  StoredLinks<Format> links;
  SliceCarrier<Format> carrier;
  sdk::Ghosts<Format, 6> ghosts;
  typename Format::Real factor;
  Rows after, on_x;
  sdk::BatchView<Format, 12> out, x, previous;
  sdk::Coefficients a, b;
  bool hops, scales, has_previous, wants_norm;

  /// r = factor [after] hopped + on_x x, for the slice s. Without `after`, the hop is that of `own`.
  template <int Chirality, class Slices>
  TREFOIL_INLINE void mix(Spinor& r, Site site, int source, int s, const Spinor& own, const Slices& hopped) const {
    sdk::HalfSpinor<R> sum = hops && after.width == 0 ? sdk::slice<6>(own, 6 * Chirality) : sdk::zero<R, 6>();
    after.add<Chirality>(sum, s, slices, hopped);
    sum = sdk::broadcast<R>(factor) * sum;
    on_x.add<Chirality>(sum, s, slices, [&](int column) -> decltype(auto) {
      return x[source].template borrow<sdk::Reuse::often>(site, column);
    });
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) r[6 * Chirality + i] = sum[i];
  }

  /// out = a r + b previous
  TREFOIL_INLINE sdk::Term<lanes> finish(Spinor& r, Site site, int source, int s) const {
    if (scales) r = a.template get<R>(source) * r;
    if (has_previous) r = add_product(r, b.template get<R>(source), previous[source].load(site, s));
    out[source].store(site, r, s);
    return wants_norm ? norm2(r) : sdk::Term<lanes>{};
  }
};

}  // namespace trefoil::moebius
