// Kernels that read along planes, on one rank or many. They compute the interior while the shells of a ShellPlan
// travel:
//
//   ShellSweep sweep(plan);
//   const Shelled<9> u = sweep.send<9>(links, Reach::planes);
//   sweep.run([&]<bool Halos>(Range range, const Around<Halos>& around) {
//     for_each(backend, range, link_items, Staples<Halos>{around.surroundings, around.read(u)});
//   });
#pragma once

#include <deque>

#include "trefoil/field/shell_plan.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/link_forces.hpp"

namespace trefoil::sdk {

/// The same number. AMD's compiler works out anew what follows from it, and so holds none of that in registers.
TREFOIL_INLINE int settled_index(int index) {
  return bit_cast<int>(settled(Vec<float, 1>{{{bit_cast<float>(index), 0}}})[0].re);
}

/// At most `batch_limit` fields in double, and their shells. Those have `groups` groups for each field in turn.
template <int N>
struct Shelled {
  /// Without a shell, for fields of which a kernel reads only local sites.
  explicit Shelled(Fields fields) : own(fields), groups(own.parts[0].groups) {}

  BatchParts<N> own;
  View<Double, N> shell;
  int groups;
};

/// Loads from Shelled fields. Without `Halos`, spots have to be local.
template <int N, bool Halos>
struct ShellReader {
  Shelled<N> fields;
  const int* places;  ///< Null if spots are local.

  TREFOIL_INLINE Vec<LinkReal, N> load(Spot spot, int group, int field = 0) const {
    if (!Halos || (!on_gpu && places == nullptr)) return load_local(spot, group, field);
    return load_anywhere(spot, group, field);
  }

  TREFOIL_STAGE Vec<LinkReal, N> load_local(Spot spot, int group, int field) const {
    return fields.own.parts[spot.part][field].load(spot.place(), group);
  }

  TREFOIL_STAGE Vec<LinkReal, N> load_anywhere(Spot spot, int group, int field) const {
    const int shell_group = field * fields.groups + group;
#if TREFOIL_GPU
    const View<Double, N> own = fields.own.parts[spot.part][field];
    const int place = places[settled_index(spot.position)];
    const View<Double, N> from{place < 0 ? fields.shell.tiles(shell_group).first : own.tiles(group).first,
                               place < 0 ? fields.shell.groups : own.groups};
    return from.load(Site<1>{place < 0 ? ~place : place});
#else
    Int<link_lanes> place;
    for (int lane = 0; lane < link_lanes; ++lane) place[lane] = places[spot.position[lane]];
    const Mask<link_lanes> local = place >= 0;
    if (all(local)) return load_local({2 * place, spot.part}, group, field);
    const auto outer = fields.shell.load(Scattered<link_lanes>{max(~place, Int<link_lanes>{})}, shell_group);
    return any(local) ? select(local, load_local({2 * max(place, Int<link_lanes>{}), spot.part}, group, field), outer)
                      : outer;
#endif
  }
};

/// How the kernel of one launch finds its neighbours.
template <bool Halos>
struct Around {
  Surroundings surroundings;
  const int* places;

  template <int N>
  ShellReader<N, Halos> read(const Shelled<N>& fields) const {
    return {fields, places};
  }
};

/// An item is a group of the shell.
template <int N>
struct PackShell {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;

  Shelled<N> fields;
  const int* senders;

  TREFOIL_INLINE void operator()(Site<1> slot, int item) const {
    const int sender = senders[slot.index];
    const View<Double, N> from = fields.own.parts[sender % 2][item / fields.groups];
    fields.shell.store(slot, from.load(Site<1>{sender / 2}, item % fields.groups), item);
  }
};

/// One exchange of shells, and the launches that read them. All its calls are collective.
class ShellSweep {
 public:
  explicit ShellSweep(ShellPlan& plan) : plan_(plan) {}

  /// Starts the shells of these fields on their way: of the first `groups` groups of N numbers, or of all. The fields
  /// have to outlive `run`, and to stay as they are.
  template <int N>
  Shelled<N> send(Fields fields, Reach reach, std::optional<int> groups = std::nullopt) {
    Shelled<N> shelled(fields);
    shelled.groups = groups.value_or(shelled.groups);
    const int slots = plan_.slots(reach);
    if (slots == 0 || fields.empty()) return shelled;
    const std::shared_ptr<Backend>& backend = plan_.order().backend();
    const int all_groups = shelled.groups * static_cast<int>(fields.size());
    const Buffer& sent = buffers_.emplace_back(backend, View<Double, N>::bytes(slots, all_groups));
    const Buffer& received = buffers_.emplace_back(backend, sent.size());
    shelled.shell = {sent.as<double>(), all_groups};
    for_each(*backend, {slots}, all_groups, PackShell<N>{shelled, plan_.senders()});
    exchanges_.emplace_back(backend, plan_.lattice(), sent, received, plan_.faces(reach, sent.size() / slots));
    shelled.shell.data = received.as<double>();
    return shelled;
  }

  /// Calls `compute(range, around)` for the interior, and once the shells have arrived for the rest. The ranges are
  /// those of a launch with `link_items` items. A CPU compiles one kernel for both.
  template <class Compute>
  void run(const Compute& compute) {
    StencilPlan& order = plan_.order();
    const Lattice& lattice = plan_.lattice();
    const int* packets = order.packets(0, link_items);
    const int interior = order.interior_count();
    compute(Range{lattice.sites_in(0), packets, interior},
            Around<!on_gpu>{Surroundings::with_margin(lattice, {}), nullptr});
    if (!lattice.has_halos()) return;
    finish();
    compute(Range{lattice.sites_in(0), packets + interior, order.packet_count() - interior},
            Around<true>{Surroundings::with_margin(lattice, plan_.margin()), plan_.places()});
  }

  /// Waits for the shells. A launch of another sweep on the same plan may read them from then on.
  void finish() {
    for (HaloExchange& exchange : exchanges_) exchange.finish();
    exchanges_.clear();
  }

 private:
  ShellPlan& plan_;
  std::deque<Buffer> buffers_;
  std::deque<HaloExchange> exchanges_;
};

/// The plan for these kernels.
inline ShellPlan shell_plan(const Space& space, int depth = 1) { return {space, packet_sites<link_lanes>, depth}; }

}  // namespace trefoil::sdk
