// The force of Re Y^dagger M X + w log |det A|.
//
// The hops give each link an outer product of projected spinors. The clover term changes the action by Re tr (dC rho),
// where rho = X Y^dagger + w A^-1 on each site and chirality. With T_l = tr_spin (sigma_l rho) and the K_l of
// clover.hpp, that is
//
//   sum_x sum_planes Re tr (dQ_de(x) Lambda_de(x)),   Lambda = -(i kappa csw / 8) I,
//
// where the insertion I is T_l + T_l^dagger, summed over the chiralities for B_l and subtracted for E_l. So a link
// gathers its six plaquettes, each with Lambda inserted at each corner in turn.
#include "clover.hpp"
#include "derivative.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/sdk/wilson_force.hpp"

namespace trefoil::twisted_clover {
namespace {

using R = sdk::LinkReal;
using sdk::add_outer;
using sdk::add_times;
using sdk::LinkMatrix;
using sdk::times;
using Site = sdk::Site<sdk::link_lanes>;

/// A Hermitian colour matrix: its upper triangle, and then its real diagonal.
using Hermitian = sdk::Vec<R, 5>;

/// B_1, B_2, B_3, E_1, E_2, E_3, padded so that a field holds whole groups.
constexpr int insertion_components = 40;
constexpr int planes = 6;

/// sum += m + m^dagger
TREFOIL_INLINE void add_hermitian(Hermitian& sum, const LinkMatrix& m) {
  const Hermitian part{
      {m[1] + conj(m[3]), m[2] + conj(m[6]), m[5] + conj(m[7]), {2 * m[0].re, 2 * m[4].re}, {2 * m[8].re, R{}}}};
  sum = sum + part;
}

TREFOIL_INLINE LinkMatrix unpack(const Hermitian& h) {
  return {{{h[3].re, R{}}, h[0], h[1], conj(h[0]), {h[3].im, R{}}, h[2], conj(h[1]), conj(h[2]), {h[4].re, R{}}}};
}

/// sum + a b, where b is Hermitian if `OnTheRight`, and otherwise a. That has a real diagonal.
template <bool OnTheRight>
TREFOIL_STAGE LinkMatrix add_inserted(const LinkMatrix& sum, const LinkMatrix& a, const LinkMatrix& b) {
  LinkMatrix result;
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) {
    Cx<R> entry = sum[n];
    TREFOIL_UNROLL
    for (int k = 0; k < 3; ++k) {
      const Cx<R> x = a[n - n % 3 + k];
      const Cx<R> y = b[3 * k + n % 3];
      entry = k != (OnTheRight ? n % 3 : n / 3) ? add_product(entry, x, y) : entry + (OnTheRight ? y.re * x : x.re * y);
    }
    result[n] = entry;
  }
  return settled(result);
}

/// |det A| on one chirality is the product of |det (shift + C)| over these.
struct Shifts {
  Shifts(const Parameters& parameters, double rho) : count(parameters.flavours) {
    const double twist = 2 * parameters.kappa * parameters.mu + rho;
    const double splitting = 2 * parameters.kappa * parameters.epsilon;
    const Complex root = flavour_eigenvalue(twist, splitting);
    values[0] = {1 + root.real(), root.imag()};
    values[1] = {1 - root.real(), -root.imag()};
  }

  int count;
  Cx<double> values[2] = {};
};

struct Insertions {
  static constexpr int lanes = sdk::link_lanes;

  sdk::View<sdk::Double, 5> insertions;
  bool accumulates;
  sdk::BatchView<sdk::Double, 6> left, right;
  int pairs, flavours;
  sdk::View<sdk::Double, block_size> clover;  ///< Null without a trace-log on this part.
  Shifts shifts;
  double log_weight;

  /// t[l] += T_l + T_l^dagger for rho = x y^dagger.
  TREFOIL_STAGE static void add_density(Hermitian* t, const HalfSpinor<R>& x, const HalfSpinor<R>& y) {
    const auto upper = sdk::slice<3>(x, 0);
    const auto lower = sdk::slice<3>(x, 3);
    TREFOIL_UNROLL
    for (int l = 0; l < 3; ++l) {
      HalfSpinor<R> turned = l < 2 ? concatenate(lower, upper) : x;  // sigma_l x
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) turned[i] = times_i(turned[i], i < 3 ? 3 * (l % 2) : l);
      auto product = sdk::zero<R, 9>();
      add_outer(product, turned, y);
      add_hermitian(t[l], product);
    }
  }

  /// a = a^-1 by Gauss and Jordan, without pivoting like `solve_block`.
  TREFOIL_STAGE static void invert(sdk::Vec<R, 36>& a) {
    TREFOIL_UNROLL
    for (int k = 0; k < 6; ++k) {
      const Cx<R> pivot = inverse(a[7 * k]);
      TREFOIL_UNROLL
      for (int j = 0; j < 6; ++j) a[6 * k + j] = j == k ? pivot : pivot * a[6 * k + j];
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) {
        if (i == k) continue;
        const Cx<R> factor = a[6 * i + k];
        TREFOIL_UNROLL
        for (int j = 0; j < 6; ++j)
          a[6 * i + j] = j == k ? -(factor * pivot) : subtract_product(a[6 * i + j], factor, a[6 * k + j]);
      }
      sdk::keep_in_memory(a);
    }
  }

  /// The same for rho = w A^-1. In colour matrices rho_ab for the spins a and b,
  ///
  ///   T_1 = rho_12 + rho_21,   T_2 = i (rho_12 - rho_21),   T_3 = rho_11 - rho_22
  TREFOIL_INLINE void add_inverse(Hermitian* t, Site site, int chirality, Cx<double> shift) const {
    const Block<R> block = clover.load(site, chirality);
    sdk::Vec<R, 36> rho;
    TREFOIL_UNROLL
    for (int k = 0; k < 36; ++k) rho[k] = entry(block, sdk::broadcast<R>(shift), k / 6, k % 6).value();
    invert(rho);
    TREFOIL_UNROLL
    for (int l = 0; l < 3; ++l) {
      LinkMatrix traced;
      TREFOIL_UNROLL
      for (int k = 0; k < 9; ++k) {
        const Cx<R>* spins = &rho[k / 3 * 6 + k % 3];
        traced[k] = l == 0 ? spins[3] + spins[18] : l == 1 ? times_i(spins[3] - spins[18]) : spins[0] - spins[21];
      }
      add_hermitian(t[l], sdk::broadcast<R>(log_weight) * traced);
    }
  }

  /// A round is one chirality and one shift, since a GPU has no registers for a sum beside an inversion.
  TREFOIL_INLINE void operator()(Site site, int /*item*/) const {
    const int rounds = clover.data != nullptr ? 2 * shifts.count : 2;
    TREFOIL_KEEP_LOOP
    for (int round = 0; round < rounds; ++round) {
      const int chirality = round % 2;
      Hermitian t[3] = {sdk::zero<R, 5>(), sdk::zero<R, 5>(), sdk::zero<R, 5>()};
      if (clover.data != nullptr) add_inverse(t, site, chirality, shifts.values[round / 2]);
      for (int pair = 0; round < 2 && pair < pairs; ++pair) {
        for (int group = chirality; group < 2 * flavours; group += 2) {
          add_density(t, right[pair].load(site, group), left[pair].load(site, group));
        }
      }
      TREFOIL_UNROLL
      for (int plane = 0; plane < planes; ++plane) {
        const Hermitian term = sdk::broadcast<R>(chirality == 1 && plane >= 3 ? -1.0 : 1.0) * t[plane % 3];
        insertions.store(site, accumulates || round > 0 ? insertions.load(site, plane) + term : term, plane);
      }
    }
  }
};

/// Links from their first `LinkSize` numbers, 6 or 9.
template <bool Halos, int LinkSize>
struct CompletedLinks {
  const sdk::ShellReader<9, Halos>& reader;

  TREFOIL_INLINE LinkMatrix load(sdk::Spot spot, int direction) const {
    if constexpr (LinkSize == 9) {
      return reader.load(spot, direction);
    } else {
      return complete(sdk::slice<LinkSize>(reader.load(spot, direction), 0));
    }
  }
};

/// It takes some of the hops along, which spares them a pass over the links and the force.
template <bool Halos, int LinkSize>
struct CloverForce {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  using Plane = sdk::PlaneOf<CompletedLinks<Halos, LinkSize>>;

  sdk::WilsonHopForce<Halos> hops;
  sdk::ShellReader<5, Halos> insertions;
  double kappa_csw;

  TREFOIL_INLINE LinkMatrix insertion(const Plane& p, int a, int b) const {
    const int d = p.d.direction;
    const int e = p.e.direction;
    const bool electric = d == time_direction || e == time_direction;
    return unpack(insertions.load(p.at(a, b), electric ? d + e : 3 - d - e));
  }

  /// For the path from (1, 0) to (0, 0) on one side: adds it to `plain`, and with an insertion at either of its inner
  /// corners to `inserted`.
  template <int S>
  TREFOIL_INLINE void add_staple(LinkMatrix& plain, LinkMatrix& inserted, const Plane& p, R sign) const {
    const LinkMatrix up = settled(sign * p.across(1, 0, S));
    LinkMatrix marked = add_inserted<true>(sdk::zero<R, 9>(), up, insertion(p, 1, S));
    const LinkMatrix top = settled(p.along(1, S, -1));
    marked = times(marked, top);
    const LinkMatrix path = times(up, top);
    marked = add_inserted<true>(marked, path, insertion(p, 0, S));
    const LinkMatrix down = settled(p.across(0, S, -S));
    inserted = add_times(inserted, marked, down);
    plain = add_times(plain, path, down);
  }

  TREFOIL_INLINE void operator()(Site site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const sdk::Surroundings& surroundings = hops.surroundings;
    const auto point = surroundings.point(site, part);
    const sdk::Spot centre = surroundings.spot(point, part);
    const CompletedLinks<Halos, LinkSize> links{hops.links};
    auto sum = sdk::zero<R, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < dimensions; ++n) {
      const int e = d ^ n;
      const Plane plane{links, centre, surroundings.axis(point, d), surroundings.axis(point, e)};
      const bool as_stored = e == time_direction || (d != time_direction && e == (d + 1) % 3);
      const R sign = sdk::broadcast<R>(as_stored ? 1.0 : -1.0);
      auto plain = sdk::zero<R, 9>();
      add_staple<+1>(plain, sum, plane, sign);
      add_staple<-1>(plain, sum, plane, -sign);
      sum = add_inserted<false>(sum, insertion(plane, 1, 0), plain);
      sum = add_inserted<true>(sum, plain, insertion(plane, 0, 0));
    }
    const auto factor = sdk::broadcast<R>(Cx<double>{0, -kappa_csw / 8});
    hops.add(site, part, d, factor * sum + hops.staple(site, part, d));
  }
};

/// An item is a chirality.
struct LogDeterminant {
  static constexpr int lanes = 1;

  sdk::View<sdk::Double, block_size> clover;
  Shifts shifts;

  /// By elimination without pivoting, like `solve_block`.
  TREFOIL_INLINE static Cx<double> determinant(const Block<double>& block, Cx<double> shift) {
    Cx<double> a[6][6];
    TREFOIL_UNROLL
    for (int n = 0; n < 36; ++n) a[n / 6][n % 6] = entry(block, shift, n / 6, n % 6).value();
    Cx<double> product{1, 0};
    TREFOIL_UNROLL
    for (int k = 0; k < 6; ++k) {
      product = product * a[k][k];
      TREFOIL_UNROLL
      for (int i = k + 1; i < 6; ++i) {
        const Cx<double> ratio = a[i][k] * inverse(a[k][k]);
        TREFOIL_UNROLL
        for (int j = k + 1; j < 6; ++j) a[i][j] = subtract_product(a[i][j], ratio, a[k][j]);
      }
    }
    return product;
  }

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int chirality) const {
    const Block<double> block = clover.data != nullptr ? clover.load(site, chirality) : sdk::zero<double, block_size>();
    double sum = 0;
    for (int n = 0; n < shifts.count; ++n) {
      const Cx<double> value = determinant(block, shifts.values[n]);
      sum += log(value.re * value.re + value.im * value.im) / 2;
    }
    return {sum, 0};
  }
};

/// No hop touches a boundary slice, which is the same as a field that is zero there.
std::vector<Field> for_hops(Fields fields, sdk::Chunk chunk, bool open) {
  const Fields chosen = fields.subspan(chunk.first, chunk.count);
  if (!open || chunk.count == 0) return {chosen.begin(), chosen.end()};
  std::vector<Field> cleared = make_fields(fields.space(), chunk.count);
  copy(cleared, chosen);
  for (const Field& field : cleared) clear_boundary_slices(field);
  return cleared;
}

Space with_components(Space space, int components) {
  space.components = components;
  return space;
}

}  // namespace

Derivative::Derivative(const Space& links, const Parameters& parameters)
    : links_space_(links), parameters_(parameters), plan_(sdk::shell_plan(links)) {}

std::size_t Derivative::workspace(std::size_t pairs) const {
  const Space spinors = with_components(links_space_, 12 * parameters_.flavours);
  const Space inserted = with_components(links_space_, insertion_components);
  const std::size_t hops = 2 * std::min<std::size_t>(pairs, sdk::batch_limit) * ShellPlan::bytes(spinors, Reach::ahead);
  const std::size_t clover =
      parameters_.csw == 0
          ? 0
          : inserted.bytes() +
                ShellPlan::bytes(with_components(links_space_, GaugeField::components + 5 * planes), Reach::planes);
  const std::size_t cleared =
      parameters_.open ? 2 * std::min<std::size_t>(pairs, sdk::batch_limit) * spinors.bytes() : 0;
  return hops + clover + cleared;
}

void Derivative::add(const Field& force, const Field& links, Fields left, Fields right, const LocalBlocks& blocks,
                     double log_weight) {
  const auto run = [&](sdk::Chunk chunk) {
    const bool has_clover = chunk.first == 0 && parameters_.csw != 0;
    const std::vector<Field> y = for_hops(left, chunk, parameters_.open);
    const std::vector<Field> x = for_hops(right, chunk, parameters_.open);
    sdk::ShellSweep sweep(plan_);
    const sdk::WilsonHopFields fields(sweep, has_clover ? sweep.send<9>(links, Reach::planes) : sdk::Shelled<9>(links),
                                      y, x);
    std::vector<Field> inserted;
    if (has_clover) inserted.push_back(insertions(left, right, blocks, log_weight));
    const sdk::Shelled<5> shelled = sweep.send<5>(inserted, Reach::planes, planes);
    sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      const sdk::WilsonHopForce<Halos> hops(force, around, fields, parameters_.kappa, parameters_.boundary_phases);
      if (!has_clover) return sdk::for_each(force.backend(), range, sdk::link_items, hops);
      const auto launch = [&]<int LinkSize>() {
        const CloverForce<Halos, LinkSize> kernel{hops, around.read(shelled), parameters_.kappa * parameters_.csw};
        sdk::for_each(force.backend(), range, sdk::link_items, kernel);
      };
      constexpr int least_size = sdk::on_gpu ? 6 : 9;  // A GPU's cache is slower than its arithmetic.
      parameters_.compress_links ? launch.template operator()<least_size>() : launch.template operator()<9>();
    });
  };
  if (left.empty() && parameters_.csw != 0) run({0, 0});
  sdk::for_each_chunk(left.size(), run);
}

Field Derivative::insertions(Fields left, Fields right, const LocalBlocks& blocks, double log_weight) const {
  Field field(with_components(links_space_, insertion_components));
  const auto run = [&](sdk::Chunk chunk) {
    for (int part = 0; part < 2; ++part) {
      const bool inverts = chunk.first == 0 && log_weight != 0 && part == static_cast<int>(blocks.parity);
      const Insertions kernel{sdk::view<sdk::Double, 5>(field, part),
                              chunk.first > 0,
                              {left, chunk, part},
                              {right, chunk, part},
                              chunk.count,
                              parameters_.flavours,
                              {inverts ? blocks.clover.as<double>() : nullptr, 2},
                              {parameters_, blocks.rho},
                              log_weight};
      sdk::for_each(field.backend(), {field.lattice().sites_in(part)}, 1, kernel);
    }
  };
  if (left.empty()) run({0, 0});
  sdk::for_each_chunk(left.size(), run);
  if (parameters_.open) clear_boundary_slices(field);
  return field;
}

double Derivative::log_determinant(const LocalBlocks& blocks) const {
  const int part = static_cast<int>(blocks.parity);
  const Lattice& lattice = *links_space_.lattice;
  const sdk::Sum<1> sum(links_space_.with(sites_of(blocks.parity)), 1, 2);
  const LogDeterminant kernel{{blocks.clover.as<double>(), 2}, {parameters_, blocks.rho}};
  sdk::for_each(*links_space_.backend, {lattice.sites_in(part)}, 2, kernel, sum.partials(part));
  const Scalars total = sum.finish();
  total.sum_over(lattice.communicator());
  return total.read_real().front();
}

}  // namespace trefoil::twisted_clover
