#include "trefoil/stencil_plan.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "trefoil/backend.hpp"

namespace trefoil {
namespace {

int round_up_divide(std::int64_t n, int divisor) { return static_cast<int>((n + divisor - 1) / divisor); }

Coordinate face_extents(const Lattice& lattice, int direction) {
  Coordinate extents = lattice.local();
  extents[direction] = 1;
  return extents;
}

bool needs_halo(const Lattice& lattice, const Coordinate& x, int first_direction) {
  for (int d = first_direction; d < dimensions; ++d) {
    if (lattice.has_halo(d) && (x[d] == 0 || x[d] == lattice.local()[d] - 1)) return true;
  }
  return false;
}

/// A site is read again one time slice later, and again after two. Sweeping all times for a few z at once keeps that
/// distance within the last-level cache.
int z_planes_per_sweep(const Coordinate& extents) {
  constexpr int sites_per_slice = 32768;
  constexpr int fewest_planes = 4;
  const int planes = std::max(fewest_planes, sites_per_slice / (extents[0] * extents[1]));
  return round_up_divide(extents[2], round_up_divide(extents[2], planes));
}

}  // namespace

StencilPlan::StencilPlan(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice, int packet_sites)
    : backend_(std::move(backend)), lattice_(std::move(lattice)), packet_sites_(packet_sites) {
  const int positions_per_packet = packet_sites * lattice_->parts();
  for (int face = 0; face < face_count; ++face) {
    const std::int64_t sites = lattice_->has_halo(face / 2) ? volume(face_extents(*lattice_, face / 2)) : 0;
    first_slots_[face + 1] = first_slots_[face] + round_up_divide(sites, positions_per_packet) * packet_sites;
  }
  for (Buffer& table : slot_sites_) table = Buffer(backend_, first_slots_.back() * sizeof(int));
  packets_ = Buffer(backend_, round_up_divide(volume(lattice_->local()), positions_per_packet) * sizeof(int));
}

const int* StencilPlan::slot_sites(int part) {
  fill();
  return slot_sites_[part].as<int>();
}

const int* StencilPlan::packets() {
  fill();
  return packets_.as<int>();
}

int StencilPlan::interior_count() {
  fill();
  return interior_count_;
}

void StencilPlan::fill() {
  if (interior_count_ >= 0) return;
  for (int part = 0; part < lattice_->parts(); ++part) fill_slots(part);
  fill_packets();
}

void StencilPlan::fill_slots(int part) {
  std::vector<int> sites(first_slots_.back());
  for (int face = 0; face < face_count; ++face) {
    const int d = face / 2;
    const Coordinate extents = face_extents(*lattice_, d);
    for (std::int64_t position = 0; lattice_->has_halo(d) && position < volume(extents); ++position) {
      Coordinate x = coordinate_at(position, extents);
      x[d] = face == face_of(d, +1) ? lattice_->local()[d] - 1 : 0;
      if (lattice_->part_of(x) == part)
        sites[first_slots_[face] + position / lattice_->parts()] = lattice_->index_of(x);
    }
  }
  backend_->copy_bytes(slot_sites_[part].data(), sites.data(), slot_sites_[part].size());
}

void StencilPlan::fill_packets() {
  const Coordinate& extents = lattice_->local();
  const std::int64_t positions = std::int64_t{packet_sites_} * lattice_->parts();
  const int planes = z_planes_per_sweep(extents);
  // With a halo in x, every packet is on the boundary. Those on other faces too take longer, and a GPU's block lasts as
  // long as its slowest packet; so within each run of packets they go together.
  constexpr int run = 64;
  std::vector<std::tuple<bool, int, int, bool, int>> order;  // on the boundary, sweep, run, slow, packet
  for (int packet = 0; packet < packet_count(); ++packet) {
    const std::int64_t end = std::min((packet + 1) * positions, volume(extents));
    bool boundary = false;
    bool slow = false;
    for (std::int64_t position = packet * positions; lattice_->has_halos() && !slow && position < end; ++position) {
      const Coordinate x = coordinate_at(position, extents);
      boundary = boundary || needs_halo(*lattice_, x, 0);
      slow = needs_halo(*lattice_, x, 1);
    }
    order.emplace_back(boundary, coordinate_at(packet * positions, extents)[2] / planes, packet / run,
                       slow && !backend_->uses_host_memory(), packet);
  }
  std::sort(order.begin(), order.end());
  std::vector<int> packets;
  packets.reserve(order.size());
  for (const auto& entry : order) packets.push_back(std::get<4>(entry));
  backend_->copy_bytes(packets_.data(), packets.data(), packets_.size());
  interior_count_ = static_cast<int>(
      std::count_if(order.begin(), order.end(), [](const auto& entry) { return !std::get<0>(entry); }));
}

}  // namespace trefoil
