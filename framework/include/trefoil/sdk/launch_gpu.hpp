// The part of launch.hpp that runs on CUDA and HIP. Include launch.hpp.
#pragma once

namespace trefoil::sdk {

inline constexpr int packets_per_block = 4;
inline constexpr int threads_per_block = packets_per_block * packet_sites<1>;

template <class Kernel>
constexpr int resident_blocks() {
  constexpr int registers_per_multiprocessor = 65536;
  if constexpr (requires { Kernel::gpu_registers; }) {
    return registers_per_multiprocessor / (Kernel::gpu_registers * threads_per_block);
  } else {
    return 1;
  }
}

/// The sum over a packet, in its first thread.
TREFOIL_INLINE Cx<double> packet_sum(Cx<double> term) {
  TREFOIL_UNROLL
  for (int distance = packet_sites<1> / 2; distance > 0; distance /= 2) {
    term = term + Cx<double>{vendor::shift_down(term.re, distance), vendor::shift_down(term.im, distance)};
  }
  return term;
}

/// Each row of a block is one packet and item. Items are the faster index, so those of a site share a cache.
template <class Kernel>
__global__ void TREFOIL_LAUNCH_BOUNDS(threads_per_block, resident_blocks<Kernel>())
    site_loop(TREFOIL_KERNEL_ARGUMENT Kernel kernel, const Range range, const unsigned items, const Partials partials) {
  const unsigned row = blockIdx.x * packets_per_block + threadIdx.y;
  const int position = static_cast<int>(row / items);
  const int item = static_cast<int>(row % items);
  if (position >= range.packet_count) return;
  const int packet = range.packets != nullptr ? range.packets[position] : position;
  const Site<1> site{packet * packet_sites<1> + static_cast<int>(threadIdx.x)};
  if constexpr (Summing<Kernel>) {
    Cx<double> term{};
    if (site.index < range.sites) term = kernel(site, item);
    if (partials.data == nullptr) return;
    term = packet_sum(term);
    if (threadIdx.x == 0) partials.data[item * partials.item_stride + packet] = term;
  } else {
    if (site.index < range.sites) kernel(site, item);
  }
}

template <class Kernel>
void launch(const Backend& backend, const Range& range, int items, const Kernel& kernel, Partials partials) {
  const std::int64_t rows = std::int64_t{range.packet_count} * items;
  const auto blocks = static_cast<unsigned>((rows + packets_per_block - 1) / packets_per_block);
  const auto stream = static_cast<vendor::Stream>(backend.native_queue());
  site_loop<<<blocks, dim3(packet_sites<1>, packets_per_block), 0, stream>>>(kernel, range, items, partials);
  vendor::check(TREFOIL_VENDOR(GetLastError)(), "launching a kernel");
}

/// One block of Rows packets per result.
template <int Rows>
__global__ void __launch_bounds__(Rows* packet_sites<1>)
    add_up_partials(Cx<double>* results, const Cx<double>* partials, std::size_t terms) {
  static_assert(Rows == packet_sites<1>);
  __shared__ Cx<double> row_sums[Rows];
  const Cx<double>* mine = partials + blockIdx.x * terms;
  Cx<double> sum{};
#pragma unroll 8
  for (std::size_t i = threadIdx.y * Rows + threadIdx.x; i < terms; i += Rows * Rows) sum = sum + mine[i];
  sum = packet_sum(sum);
  if (threadIdx.x == 0) row_sums[threadIdx.y] = sum;
  __syncthreads();
  if (threadIdx.y != 0) return;
  sum = packet_sum(row_sums[threadIdx.x]);
  if (threadIdx.x == 0) results[blockIdx.x] = sum;
}

inline void add_up(const Backend& backend, Cx<double>* results, std::size_t count, const Cx<double>* partials,
                   std::size_t terms) {
  constexpr int rows = packet_sites<1>;
  const auto stream = static_cast<vendor::Stream>(backend.native_queue());
  add_up_partials<rows><<<static_cast<unsigned>(count), dim3(rows, rows), 0, stream>>>(results, partials, terms);
  vendor::check(TREFOIL_VENDOR(GetLastError)(), "launching a sum");
}

}  // namespace trefoil::sdk
