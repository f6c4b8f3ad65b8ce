// An item of each kernel is one link: 4 part + direction.
#include "link_kernels.hpp"

#include <algorithm>

#include "signs.hpp"
#include "trefoil/sdk/shell.hpp"

namespace trefoil::hisq {
namespace {

using sdk::add_times;
using sdk::LinkMatrix;
using sdk::LinkReal;
using sdk::times;
using Links = sdk::BothParts<9>;
using LinkSite = sdk::Site<sdk::link_lanes>;

template <class Kernel>
void for_each_link(const Field& links, const Kernel& kernel) {
  sdk::for_each(links.backend(), {links.lattice().sites_in(0)}, sdk::link_items, kernel);
}

TREFOIL_INLINE LinkMatrix link_of(const Links& field, LinkSite site, int item) {
  return field.parts[item / dimensions].load(site, item % dimensions);
}

TREFOIL_INLINE LinkMatrix scaled(double factor, const LinkMatrix& a) { return sdk::broadcast<LinkReal>(factor) * a; }

template <bool Halos>
struct SumPaths {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  struct Plain {
    double weight;
    Links links;
  };
  struct Bent {
    double weight;
    int plane;
    int p, m, q;  ///< Of `fields`.
  };

  sdk::Surroundings surroundings;
  Links out;
  bool accumulates;
  std::array<sdk::ShellReader<9, Halos>, 6> fields;
  int plain_count = 0, bent_count = 0;
  std::array<Plain, 2> plain = {};
  std::array<Bent, 6> bent = {};

  template <int Side>
  TREFOIL_INLINE LinkMatrix add_staple(const LinkMatrix& sum, const Bent& term, sdk::Spot centre, const sdk::Axis& d,
                                       const sdk::Axis& e) const {
    const auto in = [&](int n) { return sdk::PlaneOf<sdk::ShellReader<9, Halos>>{fields[n], centre, d, e}; };
    const LinkMatrix two = times(scaled(term.weight, in(term.p).across(0, 0, Side)), in(term.m).along(0, Side, +1));
    return add_times(sum, two, in(term.q).across(1, Side, -Side));
  }

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = surroundings.point(site, part);
    const sdk::Spot centre = surroundings.spot(point, part);
    LinkMatrix sum = accumulates ? link_of(out, site, item) : sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < plain_count; ++n) sum = sum + scaled(plain[n].weight, link_of(plain[n].links, site, item));
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < bent_count; ++n) {
      const sdk::Axis along = surroundings.axis(point, d);
      const sdk::Axis across = surroundings.axis(point, d ^ bent[n].plane);
      sum = add_staple<+1>(sum, bent[n], centre, along, across);
      sum = add_staple<-1>(sum, bent[n], centre, along, across);
    }
    out.parts[part].store(site, sum, d);
  }
};

/// Of a matrix a: the conjugates of its cofactors, and of its determinant. Their ratio is a^-dagger.
struct Cofactors {
  LinkMatrix matrix;
  sdk::Cx<LinkReal> determinant;
};

TREFOIL_STAGE Cofactors cofactors_of(const LinkMatrix& a) {
  const auto of_row = [&](int row) {
    const auto others = concatenate(sdk::slice<3>(a, (row + 1) % 3 * 3), sdk::slice<3>(a, (row + 2) % 3 * 3));
    return sdk::slice<3>(complete(others), 6);
  };
  const auto first = of_row(0);
  return {concatenate(first, concatenate(of_row(1), of_row(2))), dot(sdk::slice<3>(a, 0), first)};
}

TREFOIL_INLINE LinkMatrix inverse_adjoint(const LinkMatrix& a) {
  const Cofactors cofactors = cofactors_of(a);
  return inverse(cofactors.determinant) * cofactors.matrix;
}

/// Newton's steps W = (g W + W^-dagger / g) / 2, with g^4 = |W^-1|^2 / |W|^2. They converge for any matrix that double
/// precision can invert, and unlike the formulas in the eigenvalues of V^dagger V they lose no digits on the way.
struct MakeUnitary {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr int steps = 10;

  Links w, v;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    LinkMatrix a = link_of(v, site, item);
    TREFOIL_KEEP_LOOP
    for (int step = 0; step < steps; ++step) {
      const LinkMatrix b = inverse_adjoint(a);
      const LinkReal g = sdk::square_root(sdk::square_root(norm2(b).re / norm2(a).re));
      a = (0.5 * g) * a + (0.5 / g) * b;
    }
    w.parts[item / dimensions].store(site, a, item % dimensions);
  }
};

/// With V = W H and A = W^dagger G - G^dagger W, the gradient is W Z for the Z that solves H Z + Z H = A. In the
/// elementary symmetric polynomials e_n of H's eigenvalues,
///
///   Z = [H (H A - A H - e_1 A) + A (H^2 + e_1 H + e_2)] [2 (e_1 H^2 + e_3)]^-1.
struct PullBackUnitary {
  static constexpr int lanes = sdk::link_lanes;

  Links on_v, on_w, w, v;

  TREFOIL_INLINE static LinkMatrix plus(LinkMatrix a, LinkReal number) {
    TREFOIL_UNROLL
    for (int n = 0; n < 9; n += 4) a[n].re += number;
    return a;
  }

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const LinkMatrix h = times(dagger(link_of(w, site, item)), link_of(v, site, item));
    const LinkMatrix turned = times(dagger(link_of(w, site, item)), link_of(on_w, site, item));
    const LinkMatrix a = turned - dagger(turned);
    const LinkReal e1 = trace(h).re;
    const LinkReal e2 = 0.5 * (e1 * e1 - norm2(h).re);
    const LinkReal e3 = cofactors_of(h).determinant.re;
    const LinkMatrix ha = times(h, a);
    LinkMatrix z = times(h, ha + dagger(ha) - e1 * a);
    const LinkMatrix square = times(h, h);
    z = add_times(z, a, plus(square + e1 * h, e2));
    z = times(z, inverse_adjoint(plus((2 * e1) * square, 2 * e3)));
    on_v.add(site, item / dimensions, item % dimensions, times(link_of(w, site, item), z));
  }
};

/// G_d(x) = factor^* sum [left(x) right(x + steps d)^dagger - right(x) left(x + steps d)^dagger]
template <bool Halos>
struct HopGradient {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  using Colours = sdk::Vec<LinkReal, 4>;

  sdk::Surroundings surroundings;
  sdk::BoundaryPhases phases;
  Links gradient;
  bool accumulates;
  sdk::ShellReader<4, Halos> left, right;
  int pairs, steps;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = surroundings.point(site, part);
    const sdk::Spot here = surroundings.spot(point, part);
    const sdk::Spot there = surroundings.axis(point, d).move_far(here, steps);
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int pair = 0; pair < pairs; ++pair) {
      const Colours l = left.load(here, 0, pair);
      const Colours r = right.load(here, 0, pair);
      const Colours far_l = left.load(there, 0, pair);
      const Colours far_r = right.load(there, 0, pair);
      TREFOIL_UNROLL
      for (int n = 0; n < 9; ++n)
        sum[n] = subtract_conj_product(add_conj_product(sum[n], far_r[n % 3], l[n / 3]), far_l[n % 3], r[n / 3]);
    }
    sum = conj(hop_factor(phases, site, part, d, steps)) * sum;
    gradient.parts[part].store(site, accumulates ? link_of(gradient, site, item) + sum : sum, d);
  }
};

/// A link is the first, the second or the third of a long one.
template <bool Halos>
struct PullBackLongLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  sdk::Surroundings surroundings;
  Links on_w;
  sdk::ShellReader<9, Halos> on_long, w;
  double weight;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = surroundings.point(site, part);
    const auto spot = [&](int steps) {
      return surroundings.axis(point, d).move(surroundings.spot(point, part), steps);
    };
    const auto back = [&](int steps) { return dagger(w.load(spot(steps), d)); };
    LinkMatrix sum = times(on_long.load(spot(0), d), back(2));
    sum = times(add_times(sum, back(-1), on_long.load(spot(-1), d)), back(1));
    const LinkMatrix last = times(back(-2), on_long.load(spot(-2), d));
    on_w.add(site, part, d, scaled(weight, add_times(sum, back(-1), last)));
  }
};

struct AddGradient {
  static constexpr int lanes = sdk::link_lanes;

  Links force, gradient, links;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const LinkMatrix product = times(link_of(links, site, item), dagger(link_of(gradient, site, item)));
    force.add(site, item / dimensions, item % dimensions, sdk::force_of(product));
  }
};

}  // namespace

ShellPlan make_shell_plan(const Space& links, int depth) { return sdk::shell_plan(links, depth); }

struct SentLinks::Shell {
  Shell(ShellPlan& plan, const Field& field) : sweep(plan), links(sweep.send<9>(field, Reach::planes)) {}

  sdk::ShellSweep sweep;
  sdk::Shelled<9> links;
};

SentLinks::SentLinks(ShellPlan& plan, Field links)
    : field(std::move(links)), shell(std::make_shared<Shell>(plan, field)) {}

void sum_paths(ShellPlan& plan, const Field& out, bool accumulates, const std::vector<Multiple>& multiples,
               const std::vector<Staples>& staples) {
  sdk::ShellSweep(plan).run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
    const auto any = around.read(staples.at(0).m.shell->links);
    SumPaths<Halos> kernel{around.surroundings, Links(out), accumulates, {any, any, any, any, any, any}};
    std::vector<const SentLinks::Shell*> read;
    const auto index_of = [&](const SentLinks& links) {
      const auto n = static_cast<std::size_t>(std::ranges::find(read, links.shell.get()) - read.begin());
      if (n == read.size()) read.push_back(links.shell.get());
      if (around.places != nullptr) links.shell->sweep.finish();
      kernel.fields.at(n) = around.read(links.shell->links);
      return static_cast<int>(n);
    };
    for (const auto& [weight, links] : multiples) kernel.plain.at(kernel.plain_count++) = {weight, Links(links.field)};
    for (const auto& [weight, plane, p, m, q] : staples)
      kernel.bent.at(kernel.bent_count++) = {weight, plane, index_of(p), index_of(m), index_of(q)};
    sdk::for_each(out.backend(), range, sdk::link_items, kernel);
  });
}

void make_unitary(const Field& w, const Field& v) { for_each_link(w, MakeUnitary{Links(w), Links(v)}); }

void pull_back_unitary(const Field& on_v, const Field& on_w, const Field& w, const Field& v) {
  for_each_link(w, PullBackUnitary{Links(on_v), Links(on_w), Links(w), Links(v)});
}

void hop_gradient(ShellPlan& plan, const Field& gradient, Fields left, Fields right,
                  const std::array<Complex, 4>& boundary_phases) {
  sdk::for_each_chunk(left.size(), [&](sdk::Chunk chunk) {
    sdk::ShellSweep sweep(plan);
    const sdk::Shelled<4> l = sweep.send<4>(left.subspan(chunk.first, chunk.count), Reach::ahead);
    const sdk::Shelled<4> r = sweep.send<4>(right.subspan(chunk.first, chunk.count), Reach::ahead);
    sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      const HopGradient<Halos> kernel{around.surroundings, {gradient.lattice(), boundary_phases},
                                      Links(gradient),     chunk.first > 0,
                                      around.read(l),      around.read(r),
                                      chunk.count,         plan.depth()};
      sdk::for_each(gradient.backend(), range, sdk::link_items, kernel);
    });
  });
}

void pull_back_long_links(ShellPlan& plan, const Field& on_w, const Field& on_long, const Field& w, double weight) {
  sdk::ShellSweep sweep(plan);
  const sdk::Shelled<9> gradient = sweep.send<9>(on_long, Reach::planes);
  const sdk::Shelled<9> links = sweep.send<9>(w, Reach::planes);
  sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
    const PullBackLongLinks<Halos> kernel{around.surroundings, Links(on_w), around.read(gradient), around.read(links),
                                          weight};
    sdk::for_each(w.backend(), range, sdk::link_items, kernel);
  });
}

void add_gradient(const Field& force, const Field& gradient, const Field& links) {
  for_each_link(force, AddGradient{Links(force), Links(gradient), Links(links)});
}

}  // namespace trefoil::hisq
