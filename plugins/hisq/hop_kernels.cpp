// A site keeps the links of all its hops, with their signs and phases, so a pass reads them as one stream and the halos
// hold only colour vectors. A unitary link is two rows and its determinant.
#include "hop_kernels.hpp"

#include "signs.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/packed_format.hpp"
#include "trefoil/sdk/stencil.hpp"

namespace trefoil::hisq {
namespace {

/// A group for each face: the unitary link, and then either X or one number of padding.
template <class Format, bool Long>
using StoredLinks =
    sdk::View<std::conditional_t<std::is_same_v<Format, sdk::Half>, sdk::UnitHalf,
                                 std::conditional_t<sdk::on_gpu, sdk::Packed<typename Format::Real, false>, Format>>,
              Long ? 16 : 8>;

/// An item is a face.
template <class Format, bool Long>
struct StoreLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  using R = sdk::LinkReal;

  sdk::Surroundings surroundings;
  sdk::BoundaryPhases phases;
  int part;
  sdk::BothParts<9> w, fat;
  double added, scale;
  StoredLinks<Format, Long> to;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int face) const {
    const int d = face / 2;
    const int step = 1 - 2 * (face % 2);
    const auto point = surroundings.point(site, part);
    const auto link = [&](const sdk::BothParts<9>& links, int number) {
      const sdk::Spot spot =
          surroundings.axis(point, d).move_far(surroundings.spot(point, part), step > 0 ? number : -1 - number);
      const sdk::LinkMatrix stored = links.load(spot, d);
      return step > 0 ? stored : dagger(stored);
    };
    const auto factor = [&](int length) {
      return sdk::broadcast<R>(step) * hop_factor(phases, site, part, d, step * length);
    };
    sdk::LinkMatrix u = link(w, 0);
    if constexpr (Long) u = sdk::times(sdk::times(u, link(w, 1)), link(w, 2));
    u = factor(reach(Long)) * u;
    const sdk::Cx<R> determinant = dot(sdk::slice<3>(complete(sdk::slice<6>(u, 0)), 6), sdk::slice<3>(u, 6));
    const auto unitary = settled(concatenate(sdk::slice<6>(u, 0), sdk::Vec<R, 1>{{determinant}}));
    if constexpr (Long) {
      const sdk::LinkMatrix x =
          (sdk::broadcast<R>(scale) * factor(1)) * (link(fat, 0) + sdk::broadcast<R>(added) * link(w, 0));
      to.store(site, sdk::convert<typename Format::Real>(concatenate(unitary, x)), face);
    } else {
      to.store(site, sdk::convert<typename Format::Real>(concatenate(unitary, sdk::zero<R, 1>())), face);
    }
  }
};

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
    Colours far =
        sdk::rotate(complete(sdk::slice<6>(stored, 0)), neighbour<d, step * reach(Long), Halos>(point, source));
    far[2] = stored[6] * far[2];
    sum = sum + sdk::broadcast<R>(unitary_weight) * far;
    if constexpr (Long) {
      sum = sum + sdk::broadcast<R>(fat_weight) *
                      sdk::rotate(sdk::slice<9>(stored, 7), neighbour<d, step, Halos>(point, source));
    }
    if constexpr (sdk::on_gpu) sum = settled(sum);
  }

  template <bool Halos, int... Faces>
  TREFOIL_INLINE sdk::Term<lanes> run(Site site, int source, std::integer_sequence<int, Faces...> /*faces*/) const {
    const sdk::Point<lanes> point = geometry.point(site, part);
    const auto own = [&](const sdk::BatchView<Format, 4>& fields) {
      return sdk::slice<3>(fields[source].template load<sdk::Reuse::later>(site), 0);
    };
    out[source].prefetch(site, 0);
    Colours sum = has_x ? sdk::broadcast<R>(x_weight) * own(x) : sdk::zero<R, 3>();
    (add_face<Faces, Halos>(sum, site, point, source), ...);
    sum = a.template get<R>(source) * sum;
    if (has_previous) sum = add_product(sum, b.template get<R>(source), own(previous));
    out[source].store(site, concatenate(sum, sdk::zero<R, 1>()));
    return wants_norm ? norm2(sum) : sdk::Term<lanes>{};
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

template <class Format, bool Long>
class SdkHopKernels final : public HopKernels {
 public:
  explicit SdkHopKernels(const Space& space)
      : plan_(space.backend, space.lattice, sdk::packet_sites<Hop::lanes>, 64, reach(Long)) {
    for (int part = 0; part < 2; ++part) {
      links_[part] = Buffer(space.backend, StoredLinks<Format, Long>::bytes(space.lattice->sites_in(part), face_count));
    }
  }

  void prepare(const HopLinks& from) override {
    const Lattice& lattice = plan_.lattice();
    const BorderedField w = with_border(from.w, reach(Long));
    const BorderedField fat = Long ? with_border(from.fat.value(), reach(Long)) : w;
    for (int part = 0; part < 2; ++part) {
      const StoreLinks<Format, Long> kernel{{lattice, w},
                                            {lattice, from.boundary_phases},
                                            part,
                                            sdk::BothParts<9>(w.field),
                                            sdk::BothParts<9>(fat.field),
                                            from.added,
                                            1 / from.bound,
                                            links(part)};
      sdk::for_each(*plan_.backend(), {lattice.sites_in(part)}, face_count, kernel);
    }
    fat_weight_ = from.bound;
    unitary_weight_ = std::isnan(from.bound) ? from.bound : Long ? from.long_weight : 1;  // Fixed point holds no NaN.
  }

  std::optional<Scalars> run(const Pass& pass) override {
    const int part = pass.out.space().first_part();
    std::optional<sdk::Sum<Hop::lanes>> sum;
    if (pass.wants_norm) sum.emplace(pass.out.space(), pass.out.size(), 1);
    sdk::for_each_chunk(pass.out.size(), [&](sdk::Chunk chunk) {
      Hop kernel = kernel_of(pass, chunk, part);
      const sdk::Partials partials = sum ? sum->partials(part, chunk.first) : sdk::Partials{};
      const auto compute = [&](sdk::Range range, const sdk::Ghosts<Format, 3>& ghosts) {
        kernel.ghosts = ghosts;
        if constexpr (sdk::on_gpu) {
          if (ghosts.values.data == nullptr)
            return sdk::for_each(*plan_.backend(), range, chunk.count, WithoutHalos<Hop>{kernel}, partials);
        }
        sdk::for_each(*plan_.backend(), range, chunk.count, kernel, partials);
      };
      sdk::sweep<Format, 3>(plan_, part, 1 - part, chunk.count, kernel.carrier, compute);
    });
    return sum ? std::optional(sum->finish()) : std::nullopt;
  }

 private:
  using Hop = StaggeredHop<Format, Long>;
  using Real = typename Format::Real;

  StoredLinks<Format, Long> links(int part) const {
    return {links_[part].template as<typename StoredLinks<Format, Long>::Word>(), face_count};
  }

  Hop kernel_of(const Pass& pass, sdk::Chunk chunk, int part) const {
    return {.geometry = sdk::Geometry(plan_.lattice()),
            .part = part,
            .links = links(part),
            .carrier = {{pass.in, chunk, 1 - part}},
            .ghosts = {},
            .out = {pass.out, chunk, part},
            .x = {pass.x.value_or(pass.out), chunk, part},
            .previous = {pass.previous.value_or(pass.out), chunk, part},
            .unitary_weight = static_cast<Real>(pass.factor * unitary_weight_),
            .fat_weight = static_cast<Real>(pass.factor * fat_weight_),
            .x_weight = static_cast<Real>(pass.weight),
            .a = {pass.a, chunk},
            .b = {pass.b, chunk},
            .has_x = pass.x.has_value(),
            .has_previous = !pass.b.is(0),
            .wants_norm = pass.wants_norm};
  }

  StencilPlan plan_;
  std::array<Buffer, 2> links_;
  double unitary_weight_ = 0, fat_weight_ = 0;
};

}  // namespace

std::unique_ptr<HopKernels> make_hop_kernels(const Space& space, bool has_long_links) {
  return sdk::with_format(space.precision, [&]<class Format>(Format) -> std::unique_ptr<HopKernels> {
    if (has_long_links) return std::make_unique<SdkHopKernels<Format, true>>(space);
    return std::make_unique<SdkHopKernels<Format, false>>(space);
  });
}

}  // namespace trefoil::hisq
