// The kernels of a Pass. A site keeps its eight links whole and with their phases, since all slices share them.
#pragma once

#include "kernels.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/stencil.hpp"
#include "trefoil/sdk/wilson_hop_cpu.hpp"

namespace trefoil::moebius {

/// A group for each face. That of a backward hop holds U_d(x - d)^dagger.
template <class Format>
using StoredLinks = sdk::View<std::conditional_t<std::is_same_v<Format, sdk::Half>, sdk::UnitHalf, Format>, 9>;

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

/// What the two forms of the kernel share.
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

  /// sum += factor (1 -+ gamma) U psi for one slice, from this rank or another.
  template <int Direction, int Step, bool Halos>
  TREFOIL_INLINE void add_term(Spinor& sum, const sdk::ColourMatrix<R>& link, const Point& point, int item) const {
    auto h = carrier.template carry<Direction, -Step>(geometry.place(geometry.neighbour(point, Direction, Step)), item);
    const auto leaves = geometry.leaves(point, Direction, Step);
    if (Halos && ghosts.has(Direction) && sdk::any(leaves))
      h = select(leaves, ghosts.template load<Direction, Step>(geometry, point, item), h);
    sdk::add_expanded<Direction>(sum, sdk::broadcast<R>(factor), rotated(link, h),
                                 sdk::broadcast<R>(-Step * carrier.sign));
  }

  TREFOIL_STAGE static sdk::HalfSpinor<R> rotated(const sdk::ColourMatrix<R>& link, const sdk::HalfSpinor<R>& h) {
    return sdk::rotate(link, h);
  }

  /// r += after hopped + on_x x, for the slice s.
  template <int Chirality, class Slices>
  TREFOIL_INLINE void mix(Spinor& r, Site site, int source, int s, bool keeps, const Slices& hopped) const {
    sdk::HalfSpinor<R> sum = keeps ? sdk::slice<6>(r, 6 * Chirality) : sdk::zero<R, 6>();
    after.add<Chirality>(sum, s, slices, hopped);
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

#if TREFOIL_GPU

/// An item is source Ls + s. A thread has no other slice's hop, so a pass with `after` takes one launch of each kernel.
template <class Format, bool Halos>
struct HopOnSlice : PassData<Format> {
  using Data = PassData<Format>;
  static constexpr int gpu_registers = std::is_same_v<Format, sdk::Double> ? 255 : 128;

  template <int... Faces>
  TREFOIL_INLINE void add_hops(typename Data::Spinor& r, sdk::Site<1> site, int item,
                               std::integer_sequence<int, Faces...> /*faces*/) const {
    const sdk::Point<1> point = this->geometry.point(site, this->part);
    ((this->template add_term<Faces / 2, 1 - 2 * (Faces % 2), Halos>(r, this->links.load(site, Faces), point, item),
      r = settled(r)),
     ...);
  }

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int item) const {
    const int source = this->carrier.by_slices.quotient(item);
    const int s = item - source * this->slices;
    auto r = sdk::zero<typename Data::R, 12>();
    if (this->hops) add_hops(r, site, item, std::make_integer_sequence<int, face_count>{});
    const auto hopped = [&](int column) { return this->carrier.in[source].load(site, column); };
    this->template mix<0>(r, site, source, s, true, hopped);
    this->template mix<1>(r, site, source, s, true, hopped);
    return this->finish(r, site, source, s);
  }
};

#else

/// An item is a source. The hops of all slices stay in the nearest cache until they are mixed.
template <class Format>
struct HopOnLine : PassData<Format> {
  using Data = PassData<Format>;
  using typename Data::Point;
  using typename Data::R;
  using typename Data::Site;
  using typename Data::Spinor;

  template <int Direction, int Step>
  TREFOIL_STAGE void add_face(Spinor* line, Site site, const Point& point, int source) const {
    const auto& link = this->links.template borrow<sdk::Reuse::once>(site, face_of(Direction, Step));
    if constexpr (Format::precision != Precision::half) {
      if (!this->ghosts.has(Direction) || !sdk::any(this->geometry.leaves(point, Direction, Step))) {
        const auto neighbour = this->geometry.place(this->geometry.neighbour(point, Direction, Step));
        const sdk::View<Format, 12> in = this->carrier.in[source];
        const R weight = sdk::broadcast<R>(this->factor);
        const R sign = sdk::broadcast<R>(-Step * this->carrier.sign);
        for (int s = 0; s < this->slices; ++s) {
          Spinor spare;
          constexpr sdk::Reuse reuse = Direction < 2 ? sdk::Reuse::often : sdk::Reuse::later;
          sdk::add_whole_hop<Direction, Adjoint::no>(line[s], in.template borrow<reuse>(neighbour, s, spare), link,
                                                     weight, sign);
        }
        return;
      }
    }
    for (int s = 0; s < this->slices; ++s)
      this->template add_term<Direction, Step, true>(line[s], link, point, source * this->slices + s);
  }

  template <int... Faces>
  TREFOIL_INLINE void hop(Spinor* line, Site site, int source, std::integer_sequence<int, Faces...> /*faces*/) const {
    const Point point = this->geometry.point(site, this->part);
    for (int s = 0; s < this->slices; ++s) line[s] = sdk::zero<R, 12>();
    (add_face<Faces / 2, 1 - 2 * (Faces % 2)>(line, site, point, source), ...);
  }

  TREFOIL_INLINE sdk::Term<Data::lanes> operator()(Site site, int source) const {
    Spinor line[most_slices];
    if (this->hops) hop(line, site, source, std::make_integer_sequence<int, face_count>{});
    const auto hopped = [&](int column) -> const Spinor& { return line[column]; };
    const bool in_place = this->hops && this->after.width == 0;
    sdk::Term<Data::lanes> norm{};
    for (int s = 0; s < this->slices; ++s) {
      this->out[source].prefetch(site, s);
      if (this->on_x.width > 0) this->x[source].prefetch(site, s);
      Spinor mixed;
      Spinor& r = in_place ? line[s] : mixed;
      this->template mix<0>(r, site, source, s, in_place, hopped);
      this->template mix<1>(r, site, source, s, in_place, hopped);
      norm = norm + this->finish(r, site, source, s);
    }
    return norm;
  }
};

#endif

}  // namespace trefoil::moebius
