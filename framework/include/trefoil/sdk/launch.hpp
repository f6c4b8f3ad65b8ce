// Running a kernel over sites.
//
// A kernel is a plain struct, copied to the device:
//
//   struct Scale {
//     static constexpr int lanes = lanes_for<Single>;
//     TREFOIL_INLINE void operator()(Site<lanes> site, int item) const { ... }
//   };
//
// It is called for every site and every item, in any order. Items are the fields of a batch, directions, or anything
// else. A kernel that returns a Term<lanes> feeds a Sum. Three optional constants tune a launch:
//   items_share_data  the items of a site read the same data, and should run together
//   gpu_registers     the most registers that a thread should take
//   gpu_block_rows    the pairs of a packet and an item that share a block, and so a cache; 4 by default
//
// A kernel holds views and numbers by value, and nothing that owns memory. Calls run in parallel, so none may read what
// another call of the same launch writes. A kernel cannot throw.
#pragma once

#include "trefoil/field/backend.hpp"
#include "trefoil/sdk/algebra.hpp"
#include "trefoil/sdk/site.hpp"

namespace trefoil::sdk {

/// A packet is the sites that run in step: the lanes of a CPU vector, or a tile's worth of GPU threads.
template <int L>
inline constexpr int packet_sites = on_gpu ? tile_sites<float> : L;

/// The packets that cover so many sites. The last may end in padding.
template <int L>
constexpr int packets_of(int sites) {
  return (sites + packet_sites<L> - 1) / packet_sites<L>;
}

/// The sites of a launch: those below `sites`, or only those of the listed packets, in about that order.
struct Range {
  int sites;
  const int* packets = nullptr;  ///< In device memory.
  int packet_count = 0;
};

/// Where a launch leaves one partial sum per item and packet.
struct Partials {
  Cx<double>* data = nullptr;
  std::size_t item_stride = 0;
};

/// The kernel returns a Term.
template <class Kernel>
concept Summing = !std::is_void_v<std::invoke_result_t<const Kernel&, Site<Kernel::lanes>, int>>;

template <class Kernel>
concept SharesData = Kernel::items_share_data;

}  // namespace trefoil::sdk

#if TREFOIL_GPU
#include "trefoil/sdk/launch_gpu.hpp"
#else
#include "trefoil/sdk/launch_cpu.hpp"
#endif

namespace trefoil::sdk {

/// Queues kernel(site, item) for the sites of `range` and the items below `items`. Launches on one backend run in
/// order; a GPU returns at once, and a CPU when it is done. It does not communicate. Without `partials`, Terms are
/// dropped.
template <class Kernel>
void for_each(const Backend& backend, Range range, int items, const Kernel& kernel, Partials partials = {}) {
  if (range.packets == nullptr) range.packet_count = packets_of<Kernel::lanes>(range.sites);
  if (range.packet_count > 0 && items > 0) launch(backend, range, items, kernel, partials);
}

/// Sums over the launches that cover the parts of a space. Each packet's partial sum has its own slot, and the slots
/// are added in a fixed order, so a result depends on neither the schedule, the thread count nor the batch.
///
/// L is the kernel's `lanes`. Slots are not cleared, so the launches have to cover every part, item and packet.
template <int L>
class Sum {
 public:
  /// Each result adds up `items_per_result` consecutive items.
  Sum(const std::shared_ptr<Backend>& backend, std::size_t results, int items_per_result,
      std::array<int, 2> sites_per_part)
      : backend_(backend),
        results_(backend, results),
        items_per_result_(items_per_result),
        first_part_packets_(packets_of<L>(sites_per_part[0])),
        packets_(first_part_packets_ + packets_of<L>(sites_per_part[1])),
        partials_(backend, results * items_per_result * packets_ * sizeof(Complex)) {}

  /// For one launch on each part that the space covers.
  Sum(const Space& space, std::size_t results, int items_per_result)
      : Sum(space.backend, results, items_per_result,
            {space.first_part() == 0 ? space.lattice->sites_in(0) : 0,
             space.end_part() == 2 ? space.lattice->sites_in(1) : 0}) {}

  /// For a launch whose item 0 belongs to `first_result`.
  Partials partials(int part, int first_result = 0) const {
    return {partials_.as<Cx<double>>() + packets_ * items_per_result_ * first_result + part * first_part_packets_,
            packets_};
  }

  /// Queues the additions, and returns this rank's sums; `Scalars::sum_over` adds the other ranks. Call it once, after
  /// all launches.
  Scalars finish() const {
    add_up(*backend_, reinterpret_cast<Cx<double>*>(results_.data()), results_.size(), partials_.as<Cx<double>>(),
           packets_ * items_per_result_);
    return results_;
  }

 private:
  std::shared_ptr<Backend> backend_;
  Scalars results_;
  std::size_t items_per_result_;
  std::size_t first_part_packets_;
  std::size_t packets_;
  Buffer partials_;
};

}  // namespace trefoil::sdk
