#include "trefoil/core/error.hpp"

namespace trefoil {
namespace {

std::string one_per_line(const std::vector<Fault>& faults) {
  std::string lines;
  for (const Fault& fault : faults) {
    if (!lines.empty()) lines += '\n';
    lines += fault.path.empty() ? fault.message : fault.path + ": " + fault.message;
  }
  return lines;
}

}  // namespace

InputError::InputError(std::vector<Fault> faults) : runtime_error(one_per_line(faults)), faults_(std::move(faults)) {}

}  // namespace trefoil
