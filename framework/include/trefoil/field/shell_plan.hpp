// The tables behind a kernel that reads along planes, such as a force. Its shell is the sites of other ranks that lie
// beyond one or two faces of this rank's. Unlike a border, a shell travels all at once, and no local site is copied.
#pragma once

#include "trefoil/field/stencil_plan.hpp"

namespace trefoil {

/// What a kernel reads of a field's shell.
enum class Reach {
  ahead,  ///< The sites beyond the upper end of each axis.
  planes  ///< All of it.
};

/// A shell is an array over slots. The tables are in device memory, and are filled when first asked for.
class ShellPlan {
 public:
  /// For a lattice of two parts. `depth` is how far the kernel reads in a direction; see `require_halo_depth`.
  ShellPlan(const Space& space, int packet_sites, int depth = 1);

  /// It orders the packets, with those first that need no shell.
  StencilPlan& order() { return order_; }
  const Lattice& lattice() const { return order_.lattice(); }
  int depth() const { return order_.depth(); }
  /// Local site x is at x + margin of a box that also holds the shell.
  const Coordinate& margin() const { return margin_; }

  int slots(Reach reach) const;
  /// What a HaloExchange has to move, if slots take so many bytes each.
  std::vector<Face> faces(Reach reach, std::size_t slot_bytes) const;
  /// For each slot, 2 index + part of the site that this rank sends there.
  const int* senders();
  /// For each position in the box, the index of that local site, or ~n for the slot n.
  const int* places();

  /// The most memory that a plan holds, and that the shell of a field needs while it travels.
  static std::size_t table_bytes(const Lattice& lattice, int depth = 1);
  static std::size_t bytes(const Space& space, Reach reach, int depth = 1);

 private:
  void fill();

  StencilPlan order_;
  Coordinate margin_{};
  std::vector<Coordinate> sides_;  ///< Of each piece of the shell: +1, -1 or 0 for each direction.
  std::vector<int> first_slots_{0};
  Buffer senders_, places_;
  bool filled_ = false;
};

}  // namespace trefoil
