// The field kernels of the cpu, cuda and hip backends, written once with the SDK.
#pragma once

#include "trefoil/field/backend.hpp"

namespace trefoil {

const BlasKernels& sdk_blas_kernels();
const LayoutKernels& sdk_layout_kernels();

}  // namespace trefoil
