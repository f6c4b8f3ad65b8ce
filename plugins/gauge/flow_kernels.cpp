// The gradient flow. Each stage is one pass, which keeps its exponent X for the next:
//
//   X_0 = Z_0 / 4,   X_1 = 8/9 Z_1 - 17/9 X_0,   X_2 = 3/4 Z_2 - X_1
#include "exponential.hpp"
#include "rectangles.hpp"
#include "rotation.hpp"
#include "staples.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil {
namespace {

using Exponents = sdk::BothParts<4>;

Exponents exponents_of(const std::optional<Field>& field) { return field ? Exponents(*field) : Exponents(); }

/// For a sum of Z whose weights have this sum of magnitudes. Each side of a plane has one staple and three rectangles.
Halvings halvings_of(FlowAction action, double reach) {
  return Halvings(reach * 2 * (action.directions - 1) * (std::abs(1 - 8 * action.c1) + 3 * std::abs(action.c1)));
}

/// See Rotation.
template <bool Rectangles, bool Open = false>
struct RotateLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  [[maybe_unused]] static constexpr int gpu_registers = Rectangles || Open ? 255 : 128;
  /// The two parities of a packet read mostly the same links.
  [[maybe_unused]] static constexpr int gpu_block_rows = Rectangles ? dimensions : sdk::link_items;

  RotateLinks(const Field& result, const BorderedField& u, const Rotation& rotation)
      : around(result.lattice(), u, rotation.action.directions),
        rows_of_v(result),
        earlier(exponents_of(rotation.earlier)),
        exponent(exponents_of(rotation.exponent)),
        loops{1 - 8 * rotation.action.c1, rotation.action.c1},
        weight(rotation.weight),
        keep(rotation.keep),
        halvings(halvings_of(rotation.action, rotation.reach)),
        two_rows(rotation.two_rows && !Rectangles),
        first_slice(u.margin[time_direction] - result.lattice().origin()[time_direction]),
        last_slice(first_slice + result.lattice().global()[time_direction] - 1) {}

  /// (1 - 8 c1) C + c1 R
  TREFOIL_INLINE LinkMatrix staples(const Link& at) const {
    if constexpr (Rectangles) {
      auto sum = sdk::zero<LinkReal, 9>();
      TREFOIL_KEEP_LOOP
      for (int n = 1; n < dimensions; ++n) {
        if (!around.takes_part(at, n)) continue;
        const sdk::LinkPlane plane = around.plane(around.links, at, n);
        sum = settled(sum + closing_paths<+1>(plane, loops));
        sum = sum + closing_paths<-1>(plane, loops);
      }
      return dagger(sum);
    } else if constexpr (Open) {
      const LinkMatrix sum = settled(around.staples(at));
      const auto on_boundary = (at.point.x[time_direction] == first_slice) | (at.point.x[time_direction] == last_slice);
      if (at.direction == time_direction || around.directions < dimensions || !sdk::any(on_boundary)) return sum;
      const sdk::LinkPlane plane = around.plane(around.links, at, at.direction ^ time_direction);
      return select(on_boundary, settled(sum + staple<+1>(plane, plane)) + staple<-1>(plane, plane), sum);
    } else {
      return around.staples(at);
    }
  }

  TREFOIL_INLINE void store(const Link& at, const LinkMatrix& v, bool whole) const {
    TREFOIL_UNROLL
    for (int row = 0; row < 3; ++row) {
      if (row < 2 || whole) rows_of_v.parts[at.part].store(at.site, row_of(v, row), 3 * at.direction + row);
    }
  }

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at = around.link(site, item);
    if (!around.takes_part(at)) return store(at, around.value(at), true);
    const LinkMatrix c = staples(at);
    auto q = sdk::zero<LinkReal, 4>();
    if (keep != 0) q = at.load(earlier);
    const LinkMatrix u = from_rows(around.value(at));
    q = constant(keep) * q + constant(weight) * generator_of(times(c, dagger(u)));
    if (exponent.parts[0].data != nullptr) at.store(exponent, q);
    store(at, rotated(u, q, halvings), !two_rows);
  }

  Neighbourhood around;
  sdk::BothParts<3> rows_of_v;
  Exponents earlier, exponent;
  LoopWeights loops;
  double weight, keep;
  Halvings halvings;
  bool two_rows;
  int first_slice, last_slice;  ///< The times of the boundaries, on the bordered lattice.
};

/// error = V - exp(X_0 / 4 + 9/4 X_1) U, since that exponent is 2 Z_1 - Z_0.
struct StepError {
  static constexpr int lanes = sdk::link_lanes;

  Links error, v, u;
  Exponents x_0, x_1;
  int directions;
  Halvings halvings;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at{site, item / dimensions, item % dimensions, {}, {}};
    if (at.direction >= directions) return at.store(error, sdk::zero<LinkReal, 9>());
    const Generator q = constant(1.0 / 4) * at.load(x_0) + constant(9.0 / 4) * at.load(x_1);
    at.store(error, at.load(v) - rotated(at.load(u), q, halvings));
  }
};

class SdkFlowKernels final : public FlowKernels {
 public:
  void step(const Field& v, const Field& spare, const Field& u, double h, FlowAction action) const override {
    const Field x = exponents_for(u);
    stages(v, spare, u, h, action, x, x);
  }

  void step_with_error(const Field& v, const Field& error, const Field& u, double h, FlowAction action) const override {
    const Field x_0 = exponents_for(u);
    const Field x_1 = exponents_for(u);
    stages(v, error, u, h, action, x_0, x_1);
    for_each_link(u, StepError{Links(error), Links(v), Links(u), Exponents(x_0), Exponents(x_1), action.directions,
                               halvings_of(action, 3 * h)});
  }

 private:
  static Field exponents_for(const Field& u) {
    return Field({u.space().backend, u.space().lattice, exponent_components});
  }

  static void stages(const Field& v, const Field& spare, const Field& u, double h, FlowAction action, const Field& x_0,
                     const Field& x_1) {
    const double reach = (8.0 / 9 + 17.0 / 36) * h;
    rotate_links(v, u, {action, h / 4, h / 4, 0, std::nullopt, x_0, true});
    rotate_links(spare, v, {action, 8.0 / 9 * h, reach, -17.0 / 9, x_0, x_1, true});
    rotate_links(v, spare, {action, 3.0 / 4 * h, reach + 3.0 / 4 * h, -1, x_1});
  }
};

TREFOIL_SERVICE(FlowKernels::service, SdkFlowKernels);

}  // namespace

void rotate_links(const Field& v, const Field& u, const Rotation& rotation) {
  require_space(v, u.space(), 1);
  const BorderedField bordered = with_border(u, rotation.action.depth());
  if (rotation.action.open) return for_each_link(u, RotateLinks<false, true>(v, bordered, rotation));
  if (rotation.action.c1 == 0) return for_each_link(u, RotateLinks<false>(v, bordered, rotation));
  for_each_link(u, RotateLinks<true>(v, bordered, rotation));
}

}  // namespace trefoil
