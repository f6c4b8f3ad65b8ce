// The identities that `trefoil verify` tries, on noise.
#pragma once

#include <string>
#include <vector>

#include "trefoil/core/graph.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil::cli {

struct Finding {
  std::string claim;
  double deviation;
  double limit;

  bool holds() const { return deviation <= limit; }
};

using Findings = std::vector<Finding>;
using Gauges = std::vector<std::shared_ptr<GaugeField>>;

/// What two ways of computing the same thing in double may differ by.
inline constexpr double rounding_limit = 1e-12;
/// The same for results that may rest on solves to 1e-10.
inline constexpr double solver_limit = 1e-6;

/// All that an operator's abilities promise. `gauges` are the job's, and are left as they were.
Findings verify_operator(const OperatorPtr& op, const Gauges& gauges);
Findings verify_force_term(ForceTerm& term, GaugeField& gauge, Context& context);

/// Results that have to be the same on every backend, and with halos.
std::vector<Field> results_of(const Operator& op);
Field force_of(ForceTerm& term, const GaugeField& gauge);

Field noise(const Space& space, int seed);

/// |got - wanted| / |wanted| for fields on the same sites of the same grid, in any precisions and on any backends.
double deviation(const Field& got, const Field& wanted);

/// Multiplies each site by a phase that depends on the global coordinate x + shift.
Field modulated(const Field& field, const Coordinate& shift = {});

/// Multiplies each triple of components by one fixed random SU(3) field g.
Field gauge_rotated(const Field& field);

/// While it lives, the links are g(x) U_d(x) g(x + d)^dagger.
class RotatedLinks {
 public:
  explicit RotatedLinks(GaugeField& gauge);
  RotatedLinks(const RotatedLinks&) = delete;
  RotatedLinks& operator=(const RotatedLinks&) = delete;
  ~RotatedLinks();

 private:
  GaugeField& gauge_;
  Field original_;
};

}  // namespace trefoil::cli
