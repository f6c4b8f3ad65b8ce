// Queues that put their work off for as long as HIP allows: a command runs only when the host waits for it, or for
// something that is ordered after it. So a missing wait leaves a result unwritten.
#pragma once

#include <hip/hip_runtime.h>

#include <mutex>

namespace emulated {

/// Each call of the runtime holds it.
std::unique_lock<std::mutex> lock();

/// Notes an error for hipGetLastError, and returns it.
hipError_t fail(hipError_t error);

void finish_all_queues();

}  // namespace emulated
