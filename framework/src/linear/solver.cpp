#include "trefoil/linear/solver.hpp"

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {

void Solver::read_common_keys(const Config& config) {
  statistics_->time_on(config.context().backend());
  for (const char* key : {"heavy_quark_tolerance", "absolute_tolerance", "tolerance"}) {
    if (config.has(key)) criterion_ = config.path(key);
  }
}

OperatorPtr iteration_operator(const OperatorPtr& op, std::optional<Precision> precision, const std::string& path) {
  OperatorPtr copy = in_precision(op, precision.value_or(op->space().precision));
  if (!copy) {
    throw InputError(path + "/precision", text("the operator has no copy in {}; remove this key to iterate in {}",
                                               name_of(*precision), name_of(op->space().precision)));
  }
  return copy;
}

}  // namespace trefoil
