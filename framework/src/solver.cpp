#include "trefoil/solver.hpp"

#include "trefoil/error.hpp"
#include "trefoil/format.hpp"

namespace trefoil {

OperatorPtr iteration_operator(const OperatorPtr& op, std::optional<Precision> precision, const std::string& path) {
  OperatorPtr copy = in_precision(op, precision.value_or(op->space().precision));
  if (!copy) {
    throw InputError(path + "/precision", text("the operator has no copy in {}; remove this key to iterate in {}",
                                               name_of(*precision), name_of(op->space().precision)));
  }
  return copy;
}

}  // namespace trefoil
