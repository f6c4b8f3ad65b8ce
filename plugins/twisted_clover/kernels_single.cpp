#include "sdk_kernels.hpp"

namespace trefoil::twisted_clover {

std::unique_ptr<Kernels> make_single_kernels(const Space& space, const Parameters& parameters) {
  return make_kernels<sdk::Single>(space, parameters);
}

}  // namespace trefoil::twisted_clover
