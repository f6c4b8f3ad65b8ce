// Kernels that work on one small matrix at a time. A team is a block of GPU threads, or one CPU thread.
//
// All members run the same code. Each of a team's calls ends when all have done their share of it, and nothing outside
// these calls may write memory.
#pragma once

#include "trefoil/sdk/launch.hpp"

namespace trefoil::coarse_dslash {

#if TREFOIL_GPU

struct Team {
  static constexpr int size = sdk::threads_per_block;

  /// work(i, j) for i < rows and j < columns; neighbouring members take neighbouring j.
  template <class Work>
  TREFOIL_INLINE static void each(int rows, int columns, const Work& work) {
    __syncthreads();
    for (int n = static_cast<int>(threadIdx.x); n < rows * columns; n += size) work(n / columns, n % columns);
    __syncthreads();
  }

  /// The sum of term(i) for i < count, in a fixed order.
  template <class Term>
  TREFOIL_INLINE static sdk::Cx<float> sum(int count, const Term& term) {
    __shared__ sdk::Cx<double> packet_sums[sdk::packets_per_block];
    sdk::Cx<float> mine{};
    for (int i = static_cast<int>(threadIdx.x); i < count; i += size) mine = mine + term(i);
    const sdk::Cx<double> packet = sdk::packet_sum(sdk::convert<double>(mine));
    __syncthreads();
    if (threadIdx.x % sdk::packet_sites<1> == 0) packet_sums[threadIdx.x / sdk::packet_sites<1>] = packet;
    __syncthreads();
    sdk::Cx<double> total{};
    for (const sdk::Cx<double>& one : packet_sums) total = total + one;
    return sdk::convert<float>(total);
  }
};

template <class Kernel>
__global__ void __launch_bounds__(Team::size) team_loop(const Kernel kernel) {
  kernel(static_cast<int>(blockIdx.x));
}

/// Queues kernel(task) for the tasks below `count`.
template <class Kernel>
void for_each_task(const Backend& backend, int count, const Kernel& kernel) {
  if (count == 0) return;
  team_loop<<<count, Team::size, 0, static_cast<sdk::vendor::Stream>(backend.native_queue())>>>(kernel);
  sdk::vendor::check(TREFOIL_VENDOR(GetLastError)(), "launching a kernel");
}

#else

struct Team {
  template <class Work>
  TREFOIL_INLINE static void each(int rows, int columns, const Work& work) {
    for (int i = 0; i < rows; ++i) {
#pragma omp simd
      for (int j = 0; j < columns; ++j) work(i, j);
    }
  }

  template <class Term>
  TREFOIL_INLINE static sdk::Cx<float> sum(int count, const Term& term) {
    float re = 0;
    float im = 0;
#pragma omp simd reduction(+ : re, im)
    for (int i = 0; i < count; ++i) {
      re += term(i).re;
      im += term(i).im;
    }
    return {re, im};
  }
};

template <class Kernel>
void for_each_task(const Backend& backend, int count, const Kernel& kernel) {
#pragma omp parallel num_threads(backend.host_threads()) if (count > 1)
  {
    [[maybe_unused]] const sdk::FlushSubnormals flush;
#pragma omp for schedule(guided) nowait
    for (int task = 0; task < count; ++task) kernel(task);
  }
}

#endif

}  // namespace trefoil::coarse_dslash
