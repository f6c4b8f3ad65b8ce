// A site keeps the links of all its hops, with their signs and phases, so a pass reads them as one stream and the halos
// hold only colour vectors. A unitary link is two rows and its determinant.
#pragma once

#include "hop_kernels.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/packed_format.hpp"
#include "trefoil/sdk/stencil.hpp"
#include "trefoil/sdk/su3.hpp"
#if TREFOIL_GPU
#include "short_links_gpu.hpp"
#endif

namespace trefoil::hisq {

#if TREFOIL_GPU
template <bool Long>
using HalfLinks = std::conditional_t<Long, ShortLinks, sdk::UnitHalf>;

TREFOIL_INLINE float inverse_root(float x) { return rsqrtf(x); }
TREFOIL_INLINE double inverse_root(double x) { return rsqrt(x); }
#else
template <bool Long>
using HalfLinks = sdk::UnitHalf;
#endif

/// The numbers that stand for a unitary link: two rows, and then the determinant. A GPU is bound by reading them, and a
/// long link has bits to spare, since its weight is 1/24. So there the lengths of its rows hold the determinant:
///
///   |row 0| = (3 + Re det) / 4,   |row 1| = (3 + Im det) / 4
template <bool Long>
struct Unitary {
  static constexpr int size = Long && sdk::on_gpu ? 6 : 7;

  template <class R>
  TREFOIL_INLINE static sdk::Vec<R, size> packed(const sdk::Vec<R, 7>& u) {
    if constexpr (size == 7) {
      return u;
    } else {
      return concatenate((3 + u[6].re) / 4 * sdk::slice<3>(u, 0), (3 + u[6].im) / 4 * sdk::slice<3>(u, 3));
    }
  }

  /// From the start of a group of StoredLinks.
  template <class R, int N>
  TREFOIL_INLINE static sdk::Vec<R, 7> unpacked(const sdk::Vec<R, N>& stored) {
    if constexpr (size == 7) {
      return sdk::slice<7>(stored, 0);
    } else {
      const sdk::Vec<R, 3> rows[2] = {sdk::slice<3>(stored, 0), sdk::slice<3>(stored, 3)};
      R squares[2] = {};
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i)
        squares[i / 3] = squares[i / 3] + stored[i].re * stored[i].re + stored[i].im * stored[i].im;
      const R factors[2] = {inverse_root(squares[0]), inverse_root(squares[1])};
      return concatenate(concatenate(factors[0] * rows[0], factors[1] * rows[1]),
                         sdk::Vec<R, 1>{{{4 * squares[0] * factors[0] - 3, 4 * squares[1] * factors[1] - 3}}});
    }
  }
};

/// A group for each face: the Unitary link, and then either X or one number of padding.
template <class Format, bool Long>
using StoredLinks =
    sdk::View<std::conditional_t<std::is_same_v<Format, sdk::Half>, HalfLinks<Long>,
                                 std::conditional_t<sdk::on_gpu, sdk::Packed<typename Format::Real, false>, Format>>,
              Unitary<Long>::size + (Long ? 9 : 1)>;

/// A field pads its three colours to four, and a halo does not.
template <class Format>
struct ColourCarrier {
  sdk::BatchView<Format, 4> in;

  template <int Direction, int Step, class Place>
  TREFOIL_INLINE auto carry(Place site, int source) const {
    constexpr sdk::Reuse reuse = Direction < 2 ? sdk::Reuse::often : sdk::Reuse::later;
    return sdk::slice<3>(sdk::View<Format, 4>{in.data[source]}.template load<reuse>(site), 0);
  }
};

/// The kernel of a Pass. An item is a source.
template <class Format, bool Long>
struct StaggeredHop {
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr bool items_share_data = true;
  using Real = typename Format::Real;
  static constexpr int gpu_registers = sizeof(Real) == sizeof(double) ? 168 : 96;
  using R = sdk::Simd<Real, lanes>;
  using Colours = sdk::Vec<R, 3>;
  using Site = sdk::Site<lanes>;

  sdk::Geometry geometry;
  int part;
  StoredLinks<Format, Long> links;
  ColourCarrier<Format> carrier;
  sdk::Ghosts<Format, 3> ghosts;
  sdk::BatchView<Format, 4> out, x, previous;
  Real unitary_weight, fat_weight, x_weight;
  sdk::Coefficients a, b;
  bool has_x, has_previous, wants_norm;

  template <int Direction, int Steps, bool Halos>
  TREFOIL_INLINE Colours neighbour(const sdk::Point<lanes>& point, int source) const {
    const Colours psi =
        carrier.template carry<Direction, Steps>(geometry.place(geometry.moved(point, Direction, Steps)), source);
    if (!Halos || !ghosts.has(Direction)) return psi;
    const auto leaves = geometry.leaves_after(point, Direction, Steps);
    if (!sdk::any(leaves)) return psi;
    return select(leaves, ghosts.template load_deep<Direction, Steps, reach(Long)>(geometry, point, source), psi);
  }

  template <int Face, bool Halos>
  TREFOIL_STAGE void add_face(Colours& sum, Site site, const sdk::Point<lanes>& point, int source) const {
    constexpr int d = Face / 2;
    constexpr int step = 1 - 2 * (Face % 2);
    const auto& stored = links.template borrow<sdk::Reuse::once>(site, Face);
    const sdk::Vec<R, 7> unitary = Unitary<Long>::unpacked(stored);
    add_unitary(sum, complete(sdk::slice<6>(unitary, 0)), unitary[6],
                neighbour<d, step * reach(Long), Halos>(point, source));
    if constexpr (Long)
      add_fat(sum, sdk::slice<9>(stored, Unitary<Long>::size), neighbour<d, step, Halos>(point, source));
    if constexpr (sdk::on_gpu) sum = settled(sum);
  }

  /// The link is `special`, with its last row times the determinant.
  TREFOIL_INLINE void add_unitary(Colours& sum, const sdk::ColourMatrix<R>& special, const sdk::Cx<R>& determinant,
                                  const Colours& psi) const {
    Colours far = sdk::rotate(special, psi);
    far[2] = determinant * far[2];
    sum = sum + sdk::broadcast<R>(unitary_weight) * far;
  }

  TREFOIL_INLINE void add_fat(Colours& sum, const sdk::ColourMatrix<R>& link, const Colours& psi) const {
    sum = sum + sdk::broadcast<R>(fat_weight) * sdk::rotate(link, psi);
  }

  TREFOIL_INLINE static Colours own(const sdk::BatchView<Format, 4>& fields, Site site, int source) {
    return sdk::slice<3>(fields[source].template load<sdk::Reuse::later>(site), 0);
  }

  TREFOIL_INLINE Colours local_term(Site site, int source) const {
    return has_x ? sdk::broadcast<R>(x_weight) * own(x, site, source) : sdk::zero<R, 3>();
  }

  /// out = a sum + b previous
  TREFOIL_INLINE sdk::Term<lanes> finish(Colours sum, Site site, int source) const {
    sum = a.template get<R>(source) * sum;
    if (has_previous) sum = add_product(sum, b.template get<R>(source), own(previous, site, source));
    out[source].store(site, concatenate(sum, sdk::zero<R, 1>()));
    return wants_norm ? norm2(sum) : sdk::Term<lanes>{};
  }

  template <bool Halos, int... Faces>
  TREFOIL_INLINE sdk::Term<lanes> run(Site site, int source, std::integer_sequence<int, Faces...> /*faces*/) const {
    const sdk::Point<lanes> point = geometry.point(site, part);
    out[source].prefetch(site, 0);
    Colours sum = local_term(site, source);
    (add_face<Faces, Halos>(sum, site, point, source), ...);
    return finish(sum, site, source);
  }

  TREFOIL_INLINE sdk::Term<lanes> operator()(Site site, int source) const {
    return run<true>(site, source, std::make_integer_sequence<int, face_count>{});
  }
};

/// It has no branch to hold up a GPU's loads.
template <class Hop>
struct WithoutHalos : Hop {
  TREFOIL_INLINE auto operator()(typename Hop::Site site, int source) const {
    return this->template run<false>(site, source, std::make_integer_sequence<int, face_count>{});
  }
};

}  // namespace trefoil::hisq
