// The stored links of staggered_hop.hpp, and the launches.
#include "hop_kernels.hpp"

#include "signs.hpp"
#include "staggered_hop.hpp"
#if TREFOIL_GPU
#include "team_gpu.hpp"
#endif

namespace trefoil::hisq {
namespace {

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
    const auto unitary =
        settled(Unitary<Long>::packed(concatenate(sdk::slice<6>(u, 0), sdk::Vec<R, 1>{{determinant}})));
    if constexpr (Long) {
      const sdk::LinkMatrix x =
          (sdk::broadcast<R>(scale) * factor(1)) * (link(fat, 0) + sdk::broadcast<R>(added) * link(w, 0));
      to.store(site, sdk::convert<typename Format::Real>(concatenate(unitary, x)), face);
    } else {
      to.store(site, sdk::convert<typename Format::Real>(concatenate(unitary, sdk::zero<R, 1>())), face);
    }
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
#if TREFOIL_GPU
        if (ghosts.values.data == nullptr) return launch_inner(kernel, range, chunk.count, partials);
#endif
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

#if TREFOIL_GPU
  void launch_inner(const Hop& hop, sdk::Range range, int sources, sdk::Partials partials) const {
    if constexpr (Long && Format::precision != Precision::double_) {
      constexpr int fewest_sources = 4;
      if (sources >= fewest_sources)
        return sdk::for_each_in_teams(*plan_.backend(), range, sources, HopInTeam<Format>{hop}, partials);
    }
    sdk::for_each(*plan_.backend(), range, sources, WithoutHalos<Hop>{hop}, partials);
  }
#endif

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
