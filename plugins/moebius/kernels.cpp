// The stored links, and the launches.
#include <cmath>
#include <limits>

#include "trefoil/sdk/boundary_phases.hpp"
#include "trefoil/sdk/link_forces.hpp"
#if TREFOIL_GPU
#include "pass_gpu.hpp"
#include "team_gpu.hpp"
#else
#include "pass_cpu.hpp"
#endif

namespace trefoil::moebius {
namespace {

/// An item is a face. It sums |U|^2.
template <class Format>
struct StoreLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  sdk::Surroundings surroundings;
  sdk::BoundaryPhases phases;
  int part;
  sdk::BothParts<9> from;
  StoredLinks<Format> to;

  TREFOIL_INLINE sdk::Term<lanes> operator()(sdk::Site<lanes> site, int face) const {
    const int d = face / 2;
    const int back = face % 2;
    const auto point = surroundings.point(site, part);
    const sdk::LinkMatrix stored =
        from.load(surroundings.axis(point, d).move(surroundings.spot(point, part), -back), d);
    const sdk::LinkMatrix link = phases.of_hop(site, part, d, 1 - 2 * back) * (back == 0 ? stored : dagger(stored));
    to.store(site, sdk::convert<typename Format::Real>(link), face);
    return norm2(link);
  }
};

/// An item is a slice of `out`.
template <class Format>
struct MoveWalls {
  static constexpr int lanes = sdk::lanes_for<Format>;

  sdk::View<Format, 12> out, in;
  Walls to, from;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int s) const {
    const auto none = sdk::zero<sdk::Simd<typename Format::Real, lanes>, 6>();
    const auto upper = s == to[0] ? sdk::slice<6>(in.load(site, from[0]), 0) : none;
    const auto lower = s == to[1] ? sdk::slice<6>(in.load(site, from[1]), 6) : none;
    out.store(site, concatenate(upper, lower), s);
  }
};

template <class Format>
class SdkKernels final : public Kernels {
 public:
  explicit SdkKernels(const Space& space)
      : slices_(space.components / 12), plan_(space.backend, space.lattice, sdk::packet_sites<Data::lanes>) {
    for (int part = 0; part < 2; ++part) {
      links_[part] = Buffer(space.backend, StoredLinks<Format>::bytes(space.lattice->sites_in(part), face_count));
    }
  }

  void prepare(const Field& gauge, const std::array<Complex, 4>& boundary_phases) override {
    const Lattice& lattice = plan_.lattice();
    const BorderedField u = with_border(gauge, 1);
    const sdk::Sum<sdk::link_lanes> squares(gauge.space(), 1, face_count);
    for (int part = 0; part < 2; ++part) {
      const StoreLinks<Format> kernel{
          {lattice, u}, {lattice, boundary_phases}, part, sdk::BothParts<9>(u.field), links(part)};
      sdk::for_each(*plan_.backend(), {lattice.sites_in(part)}, face_count, kernel, squares.partials(part));
    }
    finite_ = std::isfinite(squares.finish().read_real().front());
  }

  std::optional<Scalars> run(const Pass& stated) override {
    Pass pass = stated;
    for (const Mixing** mixing : {&pass.before, &pass.after}) {
      if (*mixing != nullptr && (*mixing)->scalar()) pass.factor *= *std::exchange(*mixing, nullptr)->scalar();
    }
    std::vector<Field> mixed;
    if (pass.before != nullptr && !takes_before(*pass.before)) {
      mixed = make_fields(pass.in->space(), pass.in->size());
      launch({.out = mixed, .x = pass.in, .on_x = std::exchange(pass.before, nullptr)}, false);
      pass.in = mixed;
    }
    if (pass.after == nullptr || takes_after()) return launch(pass, pass.in.has_value());
    const auto hopped = make_fields(pass.out.space(), pass.out.size());
    launch({.out = hopped, .in = pass.in, .before = pass.before, .adjoint = pass.adjoint}, true);
    pass.in = hopped;
    pass.before = nullptr;
    return launch(pass, false);
  }

  void move_walls(const Field& out, Walls to, const Field& in, Walls from) const override {
    for (int part = 0; part < 2; ++part) {
      const MoveWalls<Format> kernel{sdk::view<Format, 12>(out, part), sdk::view<Format, 12>(in, part), to, from};
      sdk::for_each(out.backend(), {out.lattice().sites_in(part)}, kernel.out.groups, kernel);
    }
  }

 private:
  using Data = PassData<Format>;
  using Real = typename Format::Real;

  StoredLinks<Format> links(int part) const {
    return {links_[part].template as<typename StoredLinks<Format>::Word>(), face_count};
  }

#if TREFOIL_GPU
  static constexpr bool has_teams = Format::precision != Precision::double_;
  /// Half is bound by decoding its loads, and `before` would double them.
  static constexpr bool has_before = Format::precision == Precision::single;

  /// Whether the kernel of a hop applies such a Mixing itself.
  bool takes_before(const Mixing& mixing) const {
    return has_before && mixing.width() == 2 && !plan_.lattice().has_halos();
  }
  bool takes_after() const { return has_teams && slices_ <= sdk::largest_team; }

  template <bool Halos>
  void launch_on(sdk::Range range, int sources, const Data& data, const Pass& pass, sdk::Partials partials) const {
    const Backend& backend = *plan_.backend();
    const int items = slices_ * sources;
    const auto in_teams = [&](const auto& kernel) {
      sdk::for_each_in_teams(backend, range, items, kernel, partials, pass.after ? slices_ : sdk::largest_team);
    };
    if constexpr (has_before) {
      if (pass.before != nullptr) return in_teams(HopInTeam<Format, false, true>(data, pass));
    }
    if constexpr (has_teams) {
      if (data.hops) return in_teams(HopInTeam<Format, Halos, false>(data, pass));
      if (data.after.width == 0 && data.on_x.width == 2)
        return sdk::for_each(backend, range, items, MixTwoSlices<Format>{data}, partials);
    }
    sdk::for_each(backend, range, items, HopOnSlice < Format, Halos && !has_teams > {data}, partials);
  }
#else
  bool takes_before(const Mixing& /*mixing*/) const { return false; }
  bool takes_after() const { return true; }
#endif

  /// Unless it `hops`, the pass's `in` has had its hop already.
  std::optional<Scalars> launch(const Pass& pass, bool hops) {
    const int part = pass.out.space().first_part();
    const int rows = sdk::on_gpu ? slices_ : 1;  // The items of one source.
    std::optional<sdk::Sum<Data::lanes>> sum;
    if (pass.wants_norm) sum.emplace(pass.out.space(), pass.out.size(), rows);
    sdk::for_each_chunk(pass.out.size(), [&](sdk::Chunk chunk) {
      Data data = data_of(pass, chunk, hops);
      const auto compute = [&](sdk::Range range, const sdk::Ghosts<Format, 6>& ghosts) {
        data.ghosts = ghosts;
        const sdk::Partials partials = sum ? sum->partials(part, chunk.first) : sdk::Partials{};
#if TREFOIL_GPU
        ghosts.values.data != nullptr ? launch_on<true>(range, chunk.count, data, pass, partials)
                                      : launch_on<false>(range, chunk.count, data, pass, partials);
#else
        sdk::for_each(*plan_.backend(), range, chunk.count, HopOnLine<Format>{data}, partials);
#endif
      };
      if (!hops) return compute({plan_.lattice().sites_in(part)}, {});
      sdk::sweep<Format, 6>(plan_, part, 1 - part, slices_ * chunk.count, data.carrier, compute);
    });
    return sum ? std::optional(sum->finish()) : std::nullopt;
  }

  Data data_of(const Pass& pass, sdk::Chunk chunk, bool hops) const {
    const int part = pass.out.space().first_part();
    const Fields in = pass.in.value_or(pass.out);
    return {.geometry = sdk::Geometry(plan_.lattice()),
            .part = part,
            .slices = slices_,
            .links = links(part),
            .carrier = {{in, chunk, in.space().first_part()},
                        sdk::Divisor(slices_),
                        static_cast<Real>(pass.adjoint == Adjoint::no ? 1 : -1)},
            .ghosts = {},
            .factor = finite_ ? static_cast<Real>(pass.factor) : std::numeric_limits<Real>::quiet_NaN(),
            .after = Rows(pass.after),
            .on_x = Rows(pass.on_x),
            .out = {pass.out, chunk, part},
            .x = {pass.x.value_or(pass.out), chunk, part},
            .previous = {pass.previous.value_or(pass.out), chunk, part},
            .a = {pass.a, chunk},
            .b = {pass.b, chunk},
            .hops = hops,
            .scales = !pass.a.is(1),
            .has_previous = !pass.b.is(0),
            .wants_norm = pass.wants_norm};
  }

  int slices_;
  StencilPlan plan_;
  std::array<Buffer, 2> links_;
  bool finite_ = true;  ///< Of the links. Fixed point holds no NaN, so the factor of the hops carries it on.
};

}  // namespace

std::unique_ptr<Kernels> make_kernels(const Space& space) {
  return sdk::with_format(space.precision, [&]<class Format>(Format) -> std::unique_ptr<Kernels> {
    return std::make_unique<SdkKernels<Format>>(space);
  });
}

}  // namespace trefoil::moebius
