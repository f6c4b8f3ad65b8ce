// Runs a kernel as an AMD card may: in waves of 64 lanes, with each thread a fiber.
//
// A wave runs as far as it can before the next one starts, and every other block takes its waves and lanes in reverse
// order. So a value that passes between threads without a barrier is read too early.
#pragma once

#include <hip/hip_runtime.h>

namespace emulated {

void run_kernel(dim3 grid, dim3 block, const std::function<void()>& thread);

/// Whether the variable EMULATED_HIP_OMITS names this call, which then does nothing. That plants a fault.
bool omits(const char* call);

}  // namespace emulated
