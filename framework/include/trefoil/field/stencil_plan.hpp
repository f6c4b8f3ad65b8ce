// The tables behind a stencil's kernel: the order of its sites, and the sites that it sends to other ranks.
#pragma once

#include <array>
#include <memory>

#include "trefoil/field/halo.hpp"

namespace trefoil {

/// Face 2 d holds the sites whose neighbour at +d is on another rank, and face 2 d + 1 those for -d.
constexpr int face_of(int direction, int step) { return 2 * direction + (step > 0 ? 0 : 1); }

inline constexpr int face_count = 2 * dimensions;

/// Halo buffers are arrays over slots. A face has `depth` layers, in the order of their coordinate. Its slots are their
/// sites of one part, each layer in lexicographic order, padded at the end to whole packets. The tables are in device
/// memory, and are filled when first asked for.
class StencilPlan {
 public:
  /// On a GPU, the packets on the same faces go together within each run of `sorted_run`, since a block lasts as long
  /// as its slowest packet. Longer runs suit a kernel that is not bound by memory, and spoil the caches for one that
  /// is. `depth` is how far the kernel reads along an axis; see `require_halo_depth`.
  StencilPlan(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice, int packet_sites,
              int sorted_run = 64, int depth = 1);

  const std::shared_ptr<Backend>& backend() const { return backend_; }
  const Lattice& lattice() const { return *lattice_; }
  int depth() const { return depth_; }

  /// Face f has the slots from entry f up to entry f + 1; none without a halo in its direction.
  const std::array<int, face_count + 1>& first_slots() const { return first_slots_; }
  /// What a HaloExchange has to move, if slots take so many bytes each.
  std::vector<Face> faces(std::size_t slot_bytes) const;
  /// The index of the site in each slot.
  const int* slot_sites(int part);

  /// All packets, in an order that keeps the neighbours of so many fields in cache. The first `interior_count()` need
  /// no halo. On a GPU the two parts go in opposite orders, so that a pass starts on what the last one left in cache.
  const int* packets(int part = 0, int fields = 1);
  int interior_count();
  int packet_count() const { return packet_count_; }

 private:
  void fill();
  void fill_packets(bool for_batches);
  void fill_slots(int part);

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Lattice> lattice_;
  int packet_sites_;
  int sorted_run_;
  int depth_;
  std::array<int, face_count + 1> first_slots_{};
  std::array<Buffer, 2> slot_sites_;
  int packet_count_;
  std::array<std::array<Buffer, 2>, 2> packets_;  ///< For few fields and for a batch, by part.
  int interior_count_ = -1;
};

}  // namespace trefoil
