// The staggered operator, on three components a site:
//
//   M psi(x) = m psi(x) + 1/2 sum_d eta_d(x) [U_d(x) psi(x + d) - U_d(x - d)^dagger psi(x - d)]
//
// where eta_d(x) is -1 to the sum of the coordinates before d.
#include "trefoil/sdk/formula.hpp"

namespace {

using trefoil::Adjoint;
namespace sdk = trefoil::sdk;

template <class R>
using Colours = sdk::Vec<R, 3>;

struct Staggered {
  static constexpr int components = 3;
  static constexpr trefoil::Chirality chirality{.run = 3, .by_parity = true};

  double mass;

  explicit Staggered(const trefoil::Config& config) : mass(config.get<double>("mass")) {}

  template <int Direction, int Step, class R>
  TREFOIL_INLINE Colours<R> hop(const Colours<R>& transported, const sdk::Where<R>& x) const {
    sdk::Int<sdk::width<R>> earlier{};
    if constexpr (Direction > 0) {
      for (int d = 0; d < Direction; ++d) earlier += x[d];
    }
    const R half = sdk::broadcast<R>(0.5 * Step);
    return sdk::select((earlier & 1) == 0, half, -half) * transported;
  }

  template <class R>
  TREFOIL_INLINE Colours<R> local(const Colours<R>& psi, const sdk::Where<R>& /*x*/, Adjoint /*adjoint*/) const {
    return sdk::broadcast<R>(mass) * psi;
  }

  template <class R>
  TREFOIL_INLINE Colours<R> local_inverse(const Colours<R>& psi, const sdk::Where<R>& /*x*/,
                                          Adjoint /*adjoint*/) const {
    return sdk::broadcast<R>(1 / mass) * psi;
  }
};

using StaggeredOperator = sdk::OperatorOf<Staggered>;
TREFOIL_NODE("staggered", StaggeredOperator);

}  // namespace
