#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {

Settings::Settings(const Config& node, std::shared_ptr<SolverStatistics> totals)
    : config(node),
      type(node.get<std::string>("type")),
      tolerance(node.find<double>("tolerance")),
      absolute_tolerance(node.find<double>("absolute_tolerance")),
      heavy_quark_tolerance(node.find<double>("heavy_quark_tolerance")),
      precision(node.find<Precision>("precision")),
      max_iterations(node.find<int>("max_iterations")),
      reliable_delta(node.find<double>("reliable_delta")),
      statistics(std::move(totals)) {
  for (const char* key : {"solver", "preconditioner"}) {
    if (node.has(key)) nested = node.node<Solver>(key);
  }
}

Binding::Binding(const Settings& settings, OperatorPtr outer, Role role)
    : Settings(settings),
      op(std::move(outer)),
      inner(iteration_operator(op, precision, config.path())),
      bounded(role == Role::bounded) {
  if (bounded && heavy_quark_tolerance) {
    config.fail("heavy_quark_tolerance",
                "this solver serves another, and never computes the true residual that this key needs; "
                "move the key to the outermost solver");
  }
}

}  // namespace trefoil::krylov
