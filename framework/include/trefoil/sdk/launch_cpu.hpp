// The part of launch.hpp that runs on OpenMP threads. Include launch.hpp.
#pragma once

namespace trefoil::sdk {

/// Far from a point source, values decay into subnormal numbers, which some processors handle a hundred times slower.
class FlushSubnormals {
#if defined(__SSE2__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

template <class Kernel>
TREFOIL_INLINE void run_packet(const Kernel& kernel, const Range& range, int position, int item, Partials partials) {
  constexpr int lanes = Kernel::lanes;
  const int packet = range.packets != nullptr ? range.packets[position] : position;
  const Site<lanes> site{packet * lanes};
  if constexpr (Summing<Kernel>) {
    Term<lanes> term = kernel(site, item);
    if (partials.data == nullptr) return;
    if constexpr (lanes > 1) {
      for (int lane = range.sites - site.index; lane < lanes; ++lane) term.re[lane] = term.im[lane] = 0;
    }
    partials.data[item * partials.item_stride + packet] = {lane_sum(term.re), lane_sum(term.im)};
  } else {
    kernel(site, item);
  }
}

template <class Kernel>
TREFOIL_NOINLINE void run_packets(const Kernel& kernel, const Range& range, int first, int end, int items,
                                  Partials partials) {
  if constexpr (SharesData<Kernel>) {
    for (int position = first; position < end; ++position) {
      for (int item = 0; item < items; ++item) run_packet(kernel, range, position, item, partials);
    }
  } else {
    for (int item = 0; item < items; ++item) {
      for (int position = first; position < end; ++position) run_packet(kernel, range, position, item, partials);
    }
  }
}

/// A thread keeps most of its share from launch to launch, and so its memory stays near it. The last pieces of each
/// share go to whichever thread is free, because cores that share a machine do not run equally fast.
template <class Kernel>
void launch(const Backend& backend, const Range& range, int items, const Kernel& kernel, Partials partials) {
  constexpr std::int64_t least_shared_sites = 1024;  // Less work than this does not pay for waking a thread.
  constexpr int pieces = 32;
  constexpr int loose = 8;
  const std::int64_t work = std::int64_t{range.packet_count} * Kernel::lanes * items;
  const int threads = work >= least_shared_sites ? backend.host_threads() : 1;
  const auto run_pieces = [&](std::int64_t first, int count) {
    const auto start = [&](std::int64_t piece) {
      return static_cast<int>(range.packet_count * piece / (threads * pieces));
    };
    run_packets(kernel, range, start(first), start(first + count), items, partials);
  };
#pragma omp parallel num_threads(threads) if (threads > 1)
  {
    [[maybe_unused]] const FlushSubnormals flush;
#pragma omp for schedule(static) nowait
    for (int share = 0; share < threads; ++share) run_pieces(share * pieces, pieces - loose);
#pragma omp for schedule(dynamic) nowait
    for (int n = 0; n < threads * loose; ++n) run_pieces(n % threads * pieces + pieces - loose + n / threads, 1);
  }
}

inline Cx<double> pairwise_sum(const Cx<double>* terms, std::size_t count) {
  constexpr std::size_t leaf = 32;
  if (count > leaf) return pairwise_sum(terms, count / 2) + pairwise_sum(terms + count / 2, count - count / 2);
  Cx<double> sum{};
  for (std::size_t i = 0; i < count; ++i) sum = sum + terms[i];
  return sum;
}

inline void add_up(const Backend& /*backend*/, Cx<double>* results, std::size_t count, const Cx<double>* partials,
                   std::size_t terms) {
  for (std::size_t i = 0; i < count; ++i) results[i] = pairwise_sum(partials + i * terms, terms);
}

}  // namespace trefoil::sdk
