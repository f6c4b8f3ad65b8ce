// Gauge-invariant sums over links. With Q_de(x) the sum of the four plaquettes round x, and TA as in smearing.hpp,
//
//   F_de = TA(Q_de) / 4,   energy = -sum_{d<e} tr F_de^2,   charge = tr [F_xy F_zt - F_xz F_yt + F_yz F_xt] / (4 pi^2)
#pragma once

#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// Sums over the sites of each global time slice.
struct CloverSums {
  std::vector<double> plaquette;  ///< Of the mean Re tr P / 3 over the six plaquettes that start at a site.
  std::vector<double> energy;
  std::vector<double> charge;
  std::vector<double> spatial_plaquette;  ///< Likewise over the three of them in space.
  std::vector<double> spatial_energy;     ///< The terms with d < e < t.
};

/// A service of each backend: `context.service<GaugeObservables>()`. Every call is collective, and waits for the
/// device.
class GaugeObservables : public Component {
 public:
  static constexpr const char* service = "gauge_observables";

  /// The most complex numbers per site that a call takes as temporary memory, beside a border of depth 1.
  static constexpr int workspace_components = 12;

  virtual CloverSums clover_sums(const Field& links) const = 0;

  /// The mean over the straight lines that wind round the lattice along `direction`, of tr (product of links) / 3.
  virtual Complex polyakov_loop(const Field& links, int direction) const = 0;
};

}  // namespace trefoil
