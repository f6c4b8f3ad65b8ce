// The part of launch.hpp that runs on CUDA and HIP. Include launch.hpp.
#pragma once

namespace trefoil::sdk {

inline constexpr int packets_per_block = 4;
inline constexpr int threads_per_block = packets_per_block * packet_sites<1>;

struct Blocks {
  dim3 grid, block;
  bool early = true;  ///< Whether they may start while the kernel before them ends.
};

/// Queues a __global__ function on the backend. All its blocks have to call `vendor::await_earlier_kernels()`,
/// before they write anything, or read what the kernel before it writes.
template <auto Function, class... Arguments>
void launch_blocks(const Backend& backend, const Blocks& blocks, const Arguments&... arguments) {
  auto* const stream = static_cast<vendor::Stream>(backend.native_queue());
  const bool early = blocks.early && !backend.portable_kernels;
  vendor::check(vendor::launch<Function>(blocks.grid, blocks.block, stream, early, arguments...), "launching a kernel");
}

template <class Kernel>
constexpr int block_rows() {
  if constexpr (requires { Kernel::gpu_block_rows; }) {
    return Kernel::gpu_block_rows;
  } else {
    return packets_per_block;
  }
}

/// The rows of a block that run in step. They have the same item, and consecutive packets.
template <class Kernel>
inline constexpr unsigned rows_in_step = block_rows<Kernel>() % vendor::groups_per_wave == 0 ? vendor::groups_per_wave
                                                                                             : 1;

template <class Kernel>
constexpr int resident_blocks() {
  constexpr int registers_per_multiprocessor = 65536;
  if constexpr (requires { Kernel::gpu_registers; }) {
    return registers_per_multiprocessor / (Kernel::gpu_registers * block_rows<Kernel>() * packet_sites<1>);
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
__global__ void TREFOIL_LAUNCH_BOUNDS(block_rows<Kernel>() * packet_sites<1>, resident_blocks<Kernel>())
    site_loop(TREFOIL_KERNEL_ARGUMENT Kernel kernel, const Range range, const unsigned items, const Partials partials) {
  vendor::await_earlier_kernels();
  const unsigned row = blockIdx.x * block_rows<Kernel>() + threadIdx.y;
  constexpr unsigned together = rows_in_step<Kernel>;
  const unsigned wave = together > 1 ? vendor::uniform(row / together) : row;
  const int position = static_cast<int>(wave / items * together + row % together);
  const int item = static_cast<int>(wave % items);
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

/// The blocks of a kernel that starts early go wherever there is room. If two such kernels do not fit on the card
/// together, and one does not fill it, some multiprocessors get more than their share, and end late.
inline bool spreads_evenly(unsigned blocks, unsigned resident) {
  const unsigned multiprocessors = vendor::card_sizes().multiprocessors;
  const unsigned share = (blocks + multiprocessors - 1) / multiprocessors;
  return 2 * share <= resident || share >= resident;
}

template <class Kernel>
void launch(const Backend& backend, const Range& range, int items, const Kernel& kernel, Partials partials) {
  constexpr std::int64_t together = rows_in_step<Kernel>;
  const std::int64_t rows = (range.packet_count + together - 1) / together * together * items;
  const auto blocks = static_cast<unsigned>((rows + block_rows<Kernel>() - 1) / block_rows<Kernel>());
  const dim3 block(packet_sites<1>, block_rows<Kernel>());
  launch_blocks<site_loop<Kernel>>(backend, {blocks, block, spreads_evenly(blocks, resident_blocks<Kernel>())}, kernel,
                                   range, items, partials);
}

/// A result's partial sums are added up in runs of this many, and then the runs.
inline constexpr std::size_t terms_per_run = 2048;

/// Block (r, n) adds run n of result r, whose terms are `step` apart. The sum replaces the run's first term, or with
/// `results` goes there.
template <int Rows>
__global__ void __launch_bounds__(Rows* packet_sites<1>)
    add_up_partials(Cx<double>* results, Cx<double>* partials, std::size_t terms, std::size_t step) {
  vendor::await_earlier_kernels();
  __shared__ Cx<double> row_sums[Rows];
  const std::size_t first = blockIdx.y * terms_per_run;
  const std::size_t end = results != nullptr ? terms : min(terms, first + terms_per_run);
  Cx<double>* mine = partials + blockIdx.x * terms;
  Cx<double> sum{};
#pragma unroll 8
  for (std::size_t i = first + (threadIdx.y * packet_sites<1> + threadIdx.x) * step; i < end;
       i += Rows * packet_sites<1> * step) {
    sum = sum + mine[i];
  }
  sum = packet_sum(sum);
  if (threadIdx.x == 0) row_sums[threadIdx.y] = sum;
  __syncthreads();
  if (threadIdx.y != 0) return;
  sum = packet_sum(threadIdx.x < Rows ? row_sums[threadIdx.x] : Cx<double>{});
  if (threadIdx.x == 0) *(results != nullptr ? results + blockIdx.x : mine + first) = sum;
}

/// It overwrites the partial sums.
inline void add_up(const Backend& backend, Cx<double>* results, std::size_t count, Cx<double>* partials,
                   std::size_t terms) {
  constexpr int rows = 8;
  constexpr std::size_t few_runs = 2;
  const dim3 block(packet_sites<1>, rows);
  const auto runs = static_cast<unsigned>((terms + terms_per_run - 1) / terms_per_run);
  const auto blocks = static_cast<unsigned>(count);
  if (runs > few_runs)
    launch_blocks<add_up_partials<rows>>(backend, {dim3(blocks, runs), block}, nullptr, partials, terms, 1);
  launch_blocks<add_up_partials<rows>>(backend, {blocks, block}, results, partials, terms,
                                       runs > few_runs ? terms_per_run : 1);
}

}  // namespace trefoil::sdk
