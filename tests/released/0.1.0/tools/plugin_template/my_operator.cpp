// A Wilson operator with a hopping parameter of its own in time, and a twisted mass:
//
//   M psi(x) = (1 + i twist gamma_5) psi(x)
//              - sum_d kappa_d [(1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d)]
//
// Change the three functions to make it yours, and let `trefoil verify` check the result. trefoil/sdk/formula.hpp says
// what a formula needs, and adds links, boundary phases, halos and precisions.
#include "trefoil/sdk/formula.hpp"
#include "trefoil/sdk/spinor.hpp"

namespace {

using trefoil::Adjoint;
using trefoil::Config;
namespace sdk = trefoil::sdk;

struct Formula {
  /// Component 3 * spin + colour. gamma_5 is +1 on the first six, and -1 on the others.
  static constexpr int components = 12;
  static constexpr trefoil::Chirality chirality{.run = 6};

  double kappa_space;
  double kappa_time;
  double twist;

  /// The keys have passed the schema, and their defaults are filled in.
  explicit Formula(const Config& config)
      : kappa_space(config.get<double>("kappa")),
        kappa_time(kappa_space * config.get<double>("anisotropy")),
        twist(2 * kappa_space * config.get<double>("mu")) {}

  /// The term of the neighbour at x + Step * Direction, whose value has been multiplied by its link.
  template <int Direction, int Step, class R>
  TREFOIL_INLINE sdk::Spinor<R> hop(const sdk::Spinor<R>& transported, const sdk::Where<R>& /*x*/) const {
    const R kappa = sdk::broadcast<R>(Direction == trefoil::time_direction ? kappa_time : kappa_space);
    const R sign = sdk::broadcast<R>(-Step);
    sdk::Spinor<R> term = sdk::zero<R, components>();
    sdk::add_expanded<Direction>(term, -kappa, sdk::project<Direction>(transported, sign), sign);  // 1 + sign gamma
    return term;
  }

  /// The site-local term, or its adjoint.
  template <class R>
  TREFOIL_INLINE sdk::Spinor<R> local(sdk::Spinor<R> psi, const sdk::Where<R>& /*x*/, Adjoint adjoint) const {
    TREFOIL_UNROLL
    for (int i = 0; i < components; ++i) psi[i] = diagonal<R>(i, adjoint) * psi[i];
    return psi;
  }

  /// Its inverse, for even-odd preconditioning.
  template <class R>
  TREFOIL_INLINE sdk::Spinor<R> local_inverse(sdk::Spinor<R> psi, const sdk::Where<R>& /*x*/, Adjoint adjoint) const {
    TREFOIL_UNROLL
    for (int i = 0; i < components; ++i) psi[i] = inverse(diagonal<R>(i, adjoint)) * psi[i];
    return psi;
  }

  template <class R>
  TREFOIL_INLINE sdk::Cx<R> diagonal(int component, Adjoint adjoint) const {
    const bool positive = (component < 6) == (adjoint == Adjoint::no);
    return sdk::broadcast<R>(sdk::Cx<double>{1, positive ? twist : -twist});
  }
};

using Operator = sdk::OperatorOf<Formula>;
TREFOIL_NODE("my_operator", Operator);

}  // namespace
