// The identities that `trefoil verify` tries, on noise.
#pragma once

#include <string>
#include <vector>

#include "trefoil/core/graph.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/solver.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil::cli {

struct Finding {
  std::string claim;
  double deviation;
  double limit;

  bool holds() const { return deviation <= limit; }
};

using Findings = std::vector<Finding>;
using Gauges = std::vector<std::shared_ptr<GaugeField>>;

/// Adds a finding, or keeps the worse deviation if its claim is known. NaN is the worst of all.
void note(Findings& findings, const Finding& finding);

/// What two ways of computing the same thing in double may differ by.
inline constexpr double rounding_limit = 1e-12;
/// The same for results that may rest on solves to 1e-10.
inline constexpr double solver_limit = 1e-6;

/// All that an operator's abilities promise. `gauges` are the job's that can be modified, and are left as they were.
/// `covariant` is false for an operator on links in a fixed gauge.
Findings verify_operator(const OperatorPtr& op, const Gauges& gauges, bool covariant);
Findings verify_force_term(ForceTerm& term, GaugeField& gauge, Context& context);
Findings verify_derived_gauge(const DerivedGaugeField& gauge, GaugeField& root, Context& context);
Findings verify_source(const Source& source, const Space& space);

/// Whether this field, or one that it is derived from, fixes the gauge.
bool in_fixed_gauge(const Node& gauge);

/// On each of the operators that it binds to, until it solves one. Empty if it binds to none.
Findings verify_solver(const Solver& solver, const std::vector<OperatorPtr>& operators, Graph& graph);

/// Results that have to be the same on every backend, and with halos.
std::vector<Field> results_of(const Operator& op);
std::vector<Field> results_of(const DerivedGaugeField& gauge);
std::vector<Field> results_of(const Source& source, const Space& space);
Field force_of(ForceTerm& term, const GaugeField& gauge);

Field noise(const Space& space, int seed);

/// |got - wanted| / |wanted| for fields on the same sites of the same grid, in any precisions and on any backends.
double deviation(const Field& got, const Field& wanted);

/// Multiplies each site by a phase that depends on the global coordinate x + shift.
Field modulated(const Field& field, const Coordinate& shift = {});

/// Multiplies each triple of components by one fixed random SU(3) field g.
Field gauge_rotated(const Field& field);

/// g(x) U_d(x) g(x + d)^dagger, with the same g.
Field rotated_links(const Field& links);

/// The force of the action Re tr (K^dagger U).
Field force_of_overlap(const Field& k, const Field& links);

/// While it lives, the links are `rotated_links`.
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
