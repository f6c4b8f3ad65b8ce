#include "trefoil/field/stencil_plan.hpp"

#include <algorithm>
#include <vector>

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

int round_up_divide(std::int64_t n, int divisor) { return static_cast<int>((n + divisor - 1) / divisor); }

Coordinate face_extents(const Lattice& lattice, int direction) {
  Coordinate extents = lattice.local();
  extents[direction] = 1;
  return extents;
}

/// Bit d is set if the site needs the halo of direction d.
unsigned halos_of(const Lattice& lattice, const Coordinate& x, int depth) {
  unsigned halos = 0;
  for (int d = 0; d < dimensions; ++d) {
    if (lattice.has_halo(d) && (x[d] < depth || x[d] >= lattice.local()[d] - depth)) halos |= 1U << d;
  }
  return halos;
}

struct PacketKey {
  bool boundary;
  int sweep;
  int run;
  int faces;
  int packet;

  auto rank() const { return std::array{static_cast<int>(boundary), sweep, run, faces, packet}; }
};

/// A site is read again one time slice later, and again after two. Sweeping all times for a few z at once keeps that
/// distance within the last-level cache.
int z_planes_per_sweep(const Coordinate& extents, bool for_batches) {
  const int sites_per_slice = for_batches ? 8192 : 32768;
  constexpr int fewest_planes = 4;
  const int planes = std::max(fewest_planes, sites_per_slice / (extents[0] * extents[1]));
  return round_up_divide(extents[2], round_up_divide(extents[2], planes));
}

}  // namespace

StencilPlan::StencilPlan(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice, int packet_sites,
                         int sorted_run, int depth)
    : backend_(std::move(backend)),
      lattice_(std::move(lattice)),
      packet_sites_(packet_sites),
      sorted_run_(sorted_run),
      depth_(depth) {
  require_halo_depth(*lattice_, depth);
  const int positions_per_packet = packet_sites * lattice_->parts();
  for (int face = 0; face < face_count; ++face) {
    const std::int64_t sites = lattice_->has_halo(face / 2) ? depth * volume(face_extents(*lattice_, face / 2)) : 0;
    first_slots_[face + 1] = first_slots_[face] + round_up_divide(sites, positions_per_packet) * packet_sites;
  }
  for (Buffer& table : slot_sites_) table = Buffer(backend_, first_slots_.back() * sizeof(int));
  packet_count_ = round_up_divide(volume(lattice_->local()), positions_per_packet);
  for (auto& tables : packets_) {
    for (Buffer& table : tables) table = Buffer(backend_, packet_count_ * sizeof(int));
  }
}

std::vector<Face> StencilPlan::faces(std::size_t slot_bytes) const {
  std::vector<Face> list;
  for (int face = 0; face < face_count; ++face) {
    const std::size_t bytes = slot_bytes * (first_slots_[face + 1] - first_slots_[face]);
    if (bytes > 0) list.push_back({face / 2, 1 - 2 * (face % 2), slot_bytes * first_slots_[face], bytes});
  }
  return list;
}

const int* StencilPlan::slot_sites(int part) {
  fill();
  return slot_sites_[part].as<int>();
}

const int* StencilPlan::packets(int part, int fields) {
  constexpr int least_batch = 3;
  fill();
  return packets_[fields >= least_batch ? 1 : 0][part].as<int>();
}

int StencilPlan::interior_count() {
  fill();
  return interior_count_;
}

void StencilPlan::fill() {
  if (interior_count_ >= 0) return;
  for (int part = 0; part < lattice_->parts(); ++part) fill_slots(part);
  for (const bool for_batches : {false, true}) fill_packets(for_batches);
}

void StencilPlan::fill_slots(int part) {
  std::vector<int> sites(first_slots_.back());
  for (int face = 0; face < face_count; ++face) {
    const int d = face / 2;
    const Coordinate extents = face_extents(*lattice_, d);
    for (std::int64_t position = 0; lattice_->has_halo(d) && position < depth_ * volume(extents); ++position) {
      Coordinate x = coordinate_at(position % volume(extents), extents);
      const auto layer = static_cast<int>(position / volume(extents));
      x[d] = face == face_of(d, +1) ? lattice_->local()[d] - depth_ + layer : layer;
      if (lattice_->part_of(x) == part)
        sites[first_slots_[face] + position / lattice_->parts()] = lattice_->index_of(x);
    }
  }
  backend_->copy_bytes(slot_sites_[part].data(), sites.data(), slot_sites_[part].size());
}

void StencilPlan::fill_packets(bool for_batches) {
  const Coordinate& extents = lattice_->local();
  const std::int64_t positions = std::int64_t{packet_sites_} * lattice_->parts();
  const int planes = z_planes_per_sweep(extents, for_batches);
  std::vector<PacketKey> order;
  for (int packet = 0; packet < packet_count(); ++packet) {
    const std::int64_t end = std::min((packet + 1) * positions, volume(extents));
    unsigned halos = 0;
    for (std::int64_t position = packet * positions; lattice_->has_halos() && position < end; ++position) {
      halos |= halos_of(*lattice_, coordinate_at(position, extents), depth_);
    }
    const int faces = backend_->uses_host_memory() ? 0 : -static_cast<int>(halos >> 1U);
    order.push_back(
        {halos != 0, coordinate_at(packet * positions, extents)[2] / planes, packet / sorted_run_, faces, packet});
  }
  std::ranges::sort(order, {}, &PacketKey::rank);
  std::vector<int> packets;
  packets.reserve(order.size());
  for (const PacketKey& key : order) packets.push_back(key.packet);
  interior_count_ = static_cast<int>(std::ranges::count(order, false, &PacketKey::boundary));
  for (const Buffer& table : packets_[for_batches ? 1 : 0]) {
    backend_->copy_bytes(table.data(), packets.data(), table.size());
    if (!backend_->uses_host_memory()) std::reverse(packets.begin(), packets.begin() + interior_count_);
  }
}

}  // namespace trefoil
