// Kernels that work on one small matrix at a time. A team is a block of GPU threads, or one CPU thread.
//
// All members run the same code. Each of a team's calls ends when all have done their share of it, and nothing outside
// these calls may write memory.
#pragma once

#include "trefoil/sdk/launch.hpp"

namespace trefoil::coarse_dslash {

#if TREFOIL_GPU

template <int Packets>
struct TeamOf {
  static constexpr int packet = sdk::packet_sites<1>;
  static constexpr int size = Packets * packet;
  static constexpr int most_sums = Packets;

  /// work(i, j) for i < rows and j < columns; neighbouring members take neighbouring j.
  template <class Work>
  TREFOIL_INLINE static void each(int rows, int columns, const Work& work) {
    __syncthreads();
    for (int n = static_cast<int>(threadIdx.x); n < rows * columns; n += size) work(n / columns, n % columns);
    __syncthreads();
  }

  /// The sums of term(k, i) over i < length, for each k < count <= most_sums, in a fixed order. The result lasts until
  /// the next such call.
  template <class Term>
  TREFOIL_INLINE static const sdk::Cx<float>* sums(int count, int length, const Term& term) {
    __shared__ sdk::Cx<float> results[most_sums];
    const int k = static_cast<int>(threadIdx.x) / packet;
    sdk::Cx<float> mine{};
#pragma unroll 8
    for (int i = static_cast<int>(threadIdx.x) % packet; k < count && i < length; i += packet) mine = mine + term(k, i);
    const sdk::Cx<double> total = sdk::packet_sum(sdk::convert<double>(mine));
    __syncthreads();
    if (threadIdx.x % packet == 0) results[k] = sdk::convert<float>(total);
    __syncthreads();
    return results;
  }

  /// The sum of term(i) for i < length, in a fixed order.
  template <class Term>
  TREFOIL_INLINE static sdk::Cx<float> sum(int length, const Term& term) {
    const int share = (length + Packets - 1) / Packets;
    const sdk::Cx<float>* shares = sums(
        Packets, share, [&](int k, int i) { return k * share + i < length ? term(k * share + i) : sdk::Cx<float>{}; });
    sdk::Cx<float> total{};
    for (int k = 0; k < Packets; ++k) total = total + shares[k];
    return total;
  }
};

using Team = TeamOf<sdk::packets_per_block>;
using WideTeam = TeamOf<8>;
using WidestTeam = TeamOf<8 * sdk::vendor::groups_per_wave>;

/// Block n runs kernel(n).
template <int Size, class Kernel>
__global__ void TREFOIL_LAUNCH_BOUNDS(Size, Size > Team::size ? 1 : 8) team_loop(const Kernel kernel) {
  sdk::vendor::await_earlier_kernels();
  kernel(static_cast<int>(blockIdx.x));
}

/// Queues kernel(task) for the tasks below `count`.
template <class Members = Team, class Kernel>
void for_each_task(const Backend& backend, int count, const Kernel& kernel) {
  if (count > 0) sdk::launch_blocks<team_loop<Members::size, Kernel>>(backend, {dim3(count), Members::size}, kernel);
}

#else

struct Team {
  static constexpr int most_sums = 1;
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

  template <class Term>
  TREFOIL_INLINE static std::array<sdk::Cx<float>, most_sums> sums(int /*count*/, int length, const Term& term) {
    return {sum(length, [&](int i) { return term(0, i); })};
  }
};

using WideTeam = Team;
using WidestTeam = Team;

template <class Members = Team, class Kernel>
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
