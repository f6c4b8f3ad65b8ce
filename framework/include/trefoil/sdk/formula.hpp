// A nearest-neighbour operator from its formula: M = A + H, with
//
//   H psi(x) = sum over d and step = +1, -1 of h_{d,step}(x) [the link to x + step d] psi(x + step d).
//
// As a node, OperatorOf<Formula> has three precisions, halos, boundary phases, an adjoint, even-odd blocks and a
// stencil for multigrid. A Formula is a plain struct, which is copied to the device. With Values for
// Vec<R, components>, it has these members:
//
//   explicit Formula(const Config&);
//   static constexpr int components;
//       A multiple of 3, with colour as the fastest index.
//   static constexpr Chirality chirality;
//       The adjoint of H is taken to be gamma_5 H gamma_5.
//   template <int Direction, int Step, class R> Values hop(Values transported, Coordinates<R> x) const;
//       Applies h to the neighbour's value, which has already been multiplied by its link.
//   template <class R> Values local(Values psi, Coordinates<R> x, Adjoint) const;
//   template <class R> Values local_inverse(Values psi, Coordinates<R> x, Adjoint) const;
//       These apply A and its inverse, or their adjoints.
//
// It may also have these:
//
//   static constexpr bool positive;
//       Whether M is Hermitian and has no negative eigenvalue.
//   static constexpr std::array local_keys;
//       The node's keys that `hop` does not depend on.
//   double twist;
//       The t of a term i t gamma_5 in `local`, for multigrid's mu factor.
//
// R is a float or a double, or on a CPU a vector of them, with a lane for each of several sites. So a constant goes
// through `broadcast<R>`, and a choice between sites through `select`. See formula_guards.hpp.
#pragma once

#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/formula_operator.hpp"
#include "trefoil/sdk/formula_guards.hpp"
#include "trefoil/sdk/stencil.hpp"
#include "trefoil/sdk/su3.hpp"

namespace trefoil::sdk {

/// Global coordinates as bare vectors. A formula may take these in the place of Coordinates, and then gets only the
/// compiler's own error for an `if` on a site.
template <class R>
using Where = std::array<Int<width<R>>, 4>;

/// One part of a batch of fields, read and written a site at a time.
template <class Format, int Components>
struct WholeSites {
  static constexpr int group = group_size(Components);
  using Values = Vec<Simd<typename Format::Real, lanes_for<Format>>, Components>;

  BatchView<Format, group> fields;

  template <class Place>
  TREFOIL_INLINE Values load(Place site, int field) const {
    Values values;
    TREFOIL_UNROLL
    for (int first = 0; first < Components; first += group) {
      const auto some = fields[field].load(site, first / group);
      TREFOIL_UNROLL
      for (int i = 0; i < group; ++i) {
        if (first + i < Components) values[first + i] = some[i];
      }
    }
    return values;
  }

  TREFOIL_INLINE void store(Site<lanes_for<Format>> site, int field, const Values& values) const {
    TREFOIL_UNROLL
    for (int first = 0; first < Components; first += group) {
      auto some = zero<Simd<typename Format::Real, lanes_for<Format>>, group>();
      TREFOIL_UNROLL
      for (int i = 0; i < group; ++i) {
        if (first + i < Components) some[i] = values[first + i];
      }
      fields[field].store(site, some, first / group);
    }
  }
};

template <class Format>
using LinkView = View<std::conditional_t<std::is_same_v<Format, Half>, UnitHalf, Format>, 9>;

/// Copies the links, and gives those of the last slices their boundary phases. An item is a direction.
template <class Format>
struct PhaseLinks {
  static constexpr int lanes = lanes_for<Double>;
  using R = Simd<double, lanes>;

  Geometry geometry;
  int part;
  View<Double, 9> from;
  LinkView<Format> to;
  Cx<double> phases[4];

  TREFOIL_INLINE void operator()(Site<lanes> site, int d) const {
    const auto last = geometry.point(site, part).x[d] + geometry.origin[d] == geometry.global[d] - 1;
    const Cx<R> phase{select(last, broadcast<R>(phases[d].re), broadcast<R>(1)),
                      select(last, broadcast<R>(phases[d].im), R{})};
    to.store(site, convert<typename Format::Real>(phase * from.load(site, d)), d);
  }
};

/// A site sends its value backwards as it is, and forwards through its own link.
template <class Format, int Components>
struct PlainCarrier {
  WholeSites<Format, Components> in;
  LinkView<Format> links;

  template <int Direction, int Step, class Place>
  TREFOIL_INLINE auto carry(Place site, int field) const {
    return Step < 0 ? in.load(site, field) : rotated<Adjoint::yes>(links, site, Direction, in.load(site, field));
  }

  template <Adjoint Dagger, class Place, class Values>
  TREFOIL_STAGE static Values rotated(LinkView<Format> links, Place site, int direction, const Values& values) {
    return rotate<Dagger>(links.load(site, direction), values);
  }
};

template <class Formula, class Format>
struct FormulaKernel {
  static constexpr int lanes = lanes_for<Format>;
  static constexpr int components = Formula::components;
  static constexpr bool items_share_data = true;
  using R = Simd<typename Format::Real, lanes>;
  using Values = Vec<R, components>;
  using Carrier = PlainCarrier<Format, components>;

  Formula formula;
  Geometry geometry;
  int part;
  LinkView<Format> links;
  WholeSites<Format, components> out, x = {};
  Carrier carrier = {};
  Ghosts<Format, components> ghosts = {};
  Adjoint adjoint = Adjoint::no;
  bool has_x = false, hops = false, inverts = false;
  int only_face = -1;

  TREFOIL_INLINE void operator()(Site<lanes> site, int field) const {
    const Point<lanes> point = geometry.point(site, part);
    Where<R> where;
    TREFOIL_UNROLL
    for (int d = 0; d < dimensions; ++d) where[d] = point.x[d] + geometry.origin[d];
    Values sum = zero<R, components>();
    if (hops) add_hops<0>(sum, site, point, where, field);
    sum = oriented(sum, part);
    if (has_x) {
      const Values psi = x.load(site, field);
      sum = sum + (inverts ? formula.local_inverse(psi, where, adjoint) : formula.local(psi, where, adjoint));
    }
    out.store(site, field, sum);
  }

  /// gamma_5 psi for the adjoint, and otherwise psi.
  TREFOIL_INLINE Values oriented(Values psi, int on_part) const {
    constexpr Chirality chirality = Formula::chirality;
    TREFOIL_UNROLL
    for (int i = 0; i < components; ++i) {
      if (adjoint == Adjoint::yes && chirality.of(i, on_part) == 1) psi[i] = -psi[i];
    }
    return psi;
  }

  template <int Face>
  TREFOIL_INLINE void add_hops(Values& sum, Site<lanes> site, const Point<lanes>& point, const Where<R>& where,
                               int field) const {
    constexpr int d = Face / 2;
    constexpr int step = Face % 2 == 0 ? +1 : -1;
    if (only_face < 0 || only_face == Face) {
      Values arrived = carrier.template carry<d, -step>(geometry.place(geometry.neighbour(point, d, step)), field);
      const auto leaves = geometry.leaves(point, d, step);
      if (ghosts.has(d) && any(leaves)) replace(arrived, leaves, ghosts.template load<d, step>(geometry, point, field));
      if (step > 0) arrived = Carrier::template rotated<Adjoint::no>(links, site, d, arrived);
      sum = sum + formula.template hop<d, step>(oriented(arrived, 1 - part), where);
    }
    if constexpr (Face + 1 < face_count) add_hops<Face + 1>(sum, site, point, where, field);
  }

  TREFOIL_STAGE static void replace(Values& values, Mask<lanes> where, const Values& others) {
    TREFOIL_UNROLL
    for (int i = 0; i < components; ++i) {
      values[i] = {select(where, others[i].re, values[i].re), select(where, others[i].im, values[i].im)};
    }
  }
};

template <class Formula, class Format>
class KernelsOf final : public FormulaKernels {
 public:
  KernelsOf(const Formula& formula, const Space& space)
      : formula_(formula), plan_(space.backend, space.lattice, packet_sites<Kernel::lanes>) {
    for (int part = 0; part < 2; ++part) {
      links_[part] = Buffer(space.backend, LinkView<Format>::bytes(space.lattice->sites_in(part), dimensions));
    }
  }

  void prepare(const Field& gauge, const std::array<Complex, 4>& phases) override {
    for (int part = 0; part < 2; ++part) {
      PhaseLinks<Format> kernel{Geometry(plan_.lattice()), part, view<Double, 9>(gauge, part), links(part), {}};
      for (int d = 0; d < dimensions; ++d) kernel.phases[d] = {phases[d].real(), phases[d].imag()};
      for_each(*plan_.backend(), {plan_.lattice().sites_in(part)}, dimensions, kernel);
    }
  }

  void run(const FormulaPass& pass) override {
    const int part = pass.out.space().first_part();
    for_each_chunk(pass.out.size(), [&](Chunk chunk) {
      Kernel kernel{formula_, Geometry(plan_.lattice()), part, links(part), {{pass.out, chunk, part}}};
      if (pass.x) kernel.x = {{*pass.x, chunk, part}};
      if (pass.in) kernel.carrier = {{{*pass.in, chunk, 1 - part}}, links(1 - part)};
      kernel.adjoint = pass.adjoint;
      kernel.has_x = pass.x.has_value();
      kernel.hops = pass.in.has_value();
      kernel.inverts = pass.inverts;
      kernel.only_face = pass.only_face;
      const auto compute = [&](Range range, const Ghosts<Format, Formula::components>& ghosts) {
        kernel.ghosts = ghosts;
        for_each(*plan_.backend(), range, chunk.count, kernel);
      };
      if (!pass.in) return compute({plan_.lattice().sites_in(part)}, {});
      sweep<Format, Formula::components>(plan_, part, 1 - part, chunk.count, kernel.carrier, compute);
    });
  }

 private:
  using Kernel = FormulaKernel<Formula, Format>;

  LinkView<Format> links(int part) const { return {links_[part].template as<typename Format::Word>(), dimensions}; }

  Formula formula_;
  StencilPlan plan_;
  std::array<Buffer, 2> links_;
};

template <class Formula>
class OperatorOf final : public FormulaOperator {
 public:
  explicit OperatorOf(const Config& config) : FormulaOperator(config, traits(Formula(config))) {}

 private:
  static_assert(Formula::components % 3 == 0, "a link acts on three colours");
  static_assert(std::is_trivially_copyable_v<Formula>, "a formula is copied to the device");

  static Traits traits(const Formula& formula) {
    const auto make = [formula](const Space& space) {
      return with_format(space.precision, [&]<class Format>(Format) -> std::unique_ptr<FormulaKernels> {
        return std::make_unique<KernelsOf<Formula, Format>>(formula, space);
      });
    };
    Traits made{Formula::components, Formula::chirality, false, make};
    if constexpr (requires { Formula::positive; }) made.positive = Formula::positive;
    if constexpr (requires { double{formula.twist}; }) made.twist = formula.twist;
    if constexpr (requires { Formula::local_keys; }) {
      made.local_keys.assign(Formula::local_keys.begin(), Formula::local_keys.end());
    }
    return made;
  }
};

}  // namespace trefoil::sdk
