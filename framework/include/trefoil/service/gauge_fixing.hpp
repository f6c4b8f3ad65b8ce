// The kernels that fix a gauge. They seek the g(x) in SU(3) for which V_d(x) = g(x) U_d(x) g(x + d)^dagger has a local
// maximum of
//
//   functional = the mean of Re tr V_d(x) / 3,
//
// over the links in the first `directions`: 4 for Landau gauge, and 3 for Coulomb gauge. With TA as in smearing.hpp,
// the divergence vanishes there:
//
//   K(x) = sum_d V_d(x) + V_d(x - d)^dagger,   violation = the mean over sites of tr [TA(K)^dagger TA(K)] / 3.
#pragma once

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// A sweep takes the even sites, and then the odd ones. At each it takes the SU(2) subgroups of the rows (0, 1), (0, 2)
/// and (1, 2) in turn. It finds the r with the largest Re tr r K, and multiplies g by 1 + omega (r - 1), normalised.
struct FixingSweeps {
  int directions;
  double omega;  ///< From 1 up to, but not including, 2.
  int count;
};

struct GaugeCondition {
  double functional;
  double violation;
};

/// A service of each backend: `context.service<GaugeFixingKernels>()`. g is a field of 9 components, by rows. Every
/// call is collective. Its temporary memory is a border of depth 1 for u, and one for g.
class GaugeFixingKernels : public Component {
 public:
  static constexpr const char* service = "gauge_fixing_kernels";

  virtual void relax(const Field& g, const Field& u, FixingSweeps sweeps) const = 0;

  /// Waits for the device.
  virtual GaugeCondition condition(const Field& g, const Field& u, int directions) const = 0;

  /// Sets all links of v, in four directions.
  virtual void transform(const Field& v, const Field& g, const Field& u) const = 0;
};

/// An ability of a DerivedGaugeField whose links are a gauge transformation of its parent's. Neither it nor what is
/// built on it is covariant under transformations of the parent.
class FixesGauge {
 protected:
  ~FixesGauge() = default;
};

}  // namespace trefoil
