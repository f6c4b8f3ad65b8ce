#include "trefoil/field/shell_plan.hpp"

#include <algorithm>
#include <numeric>

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

/// Those that lie ahead come first, so a shorter reach has the first slots of the longer one.
std::vector<Coordinate> sides_of_shell(const Lattice& lattice, Reach reach) {
  std::vector<Coordinate> ahead;
  std::vector<Coordinate> others;
  for (int n = 0; n < volume({3, 3, 3, 3}); ++n) {
    Coordinate side = coordinate_at(n, {3, 3, 3, 3});
    bool has_halos = true;
    for (int d = 0; d < dimensions; ++d) has_halos = (--side[d] == 0 || lattice.has_halo(d)) && has_halos;
    const auto faces = dimensions - std::ranges::count(side, 0);
    if (has_halos && (faces == 1 || faces == 2))
      (faces == 1 && std::ranges::max(side) == 1 ? ahead : others).push_back(side);
  }
  if (reach == Reach::planes) ahead.insert(ahead.end(), others.begin(), others.end());
  return ahead;
}

Coordinate extents_of_piece(const Lattice& lattice, const Coordinate& side, int depth) {
  Coordinate extents = lattice.local();
  for (int d = 0; d < dimensions; ++d) extents[d] = side[d] == 0 ? extents[d] : depth;
  return extents;
}

int slots_of_piece(const Lattice& lattice, const Coordinate& side, int depth, int packet_sites) {
  const auto sites = static_cast<int>(volume(extents_of_piece(lattice, side, depth)));
  return (sites + packet_sites - 1) / packet_sites * packet_sites;
}

std::size_t most_slots(const Lattice& lattice, Reach reach, int depth) {
  constexpr int largest_packet = 32;
  std::size_t slots = 0;
  for (const Coordinate& side : sides_of_shell(lattice, reach))
    slots += slots_of_piece(lattice, side, depth, largest_packet);
  return slots;
}

Coordinate plus(Coordinate x, const Coordinate& y, int times = 1) {
  for (int d = 0; d < dimensions; ++d) x[d] += times * y[d];
  return x;
}

}  // namespace

ShellPlan::ShellPlan(const Space& space, int packet_sites, int depth)
    : order_(space.backend, space.lattice, packet_sites, 64, depth), sides_(sides_of_shell(lattice(), Reach::planes)) {
  if (!lattice().has_halos()) return;
  for (int d = 0; d < dimensions; ++d) margin_[d] = lattice().has_halo(d) ? depth : 0;
  for (const Coordinate& side : sides_)
    first_slots_.push_back(first_slots_.back() + slots_of_piece(lattice(), side, depth, packet_sites));
  senders_ = Buffer(space.backend, first_slots_.back() * sizeof(int));
  places_ = Buffer(space.backend, volume(plus(lattice().local(), margin_, 2)) * sizeof(int));
}

int ShellPlan::slots(Reach reach) const {
  return reach == Reach::planes ? first_slots_.back() : first_slots_[dimensions - std::ranges::count(margin_, 0)];
}

std::vector<Face> ShellPlan::faces(Reach reach, std::size_t slot_bytes) const {
  std::vector<Face> list;
  for (std::size_t n = 0; first_slots_[n] < slots(reach); ++n) {
    Face face{0, 0, slot_bytes * first_slots_[n], slot_bytes * (first_slots_[n + 1] - first_slots_[n])};
    for (int d = 0; d < dimensions; ++d) {
      if (sides_[n][d] == 0) continue;
      face.second_direction = std::exchange(face.direction, d);
      face.second_step = std::exchange(face.step, -sides_[n][d]);
    }
    list.push_back(face);
  }
  return list;
}

const int* ShellPlan::senders() {
  fill();
  return senders_.as<int>();
}

const int* ShellPlan::places() {
  fill();
  return places_.as<int>();
}

std::size_t ShellPlan::table_bytes(const Lattice& lattice, int depth) {
  return sizeof(int) * (2 * volume(lattice.local()) + 4 * most_slots(lattice, Reach::planes, depth));
}

std::size_t ShellPlan::bytes(const Space& space, Reach reach, int depth) {
  return 2 * most_slots(*space.lattice, reach, depth) * (space.bytes() / space.local_sites());
}

/// A piece has the sites of one parity first, so that the neighbours of a packet have consecutive slots.
void ShellPlan::fill() {
  if (std::exchange(filled_, true) || !lattice().has_halos()) return;
  const Coordinate& local = lattice().local();
  const Coordinate box = plus(local, margin_, 2);
  std::vector<int> senders(first_slots_.back());
  std::vector<int> places(volume(box));
  for (std::int64_t position = 0; position < volume(local); ++position)
    places[lexicographic(plus(coordinate_at(position, local), margin_), box)] = static_cast<int>(position / 2);
  for (std::size_t n = 0; n < sides_.size(); ++n) {
    const Coordinate extents = extents_of_piece(lattice(), sides_[n], depth());
    Coordinate sent_corner{};
    Coordinate corner_in_box = margin_;
    for (int d = 0; d < dimensions; ++d) {
      sent_corner[d] = sides_[n][d] < 0 ? local[d] - depth() : 0;
      corner_in_box[d] += sent_corner[d] + sides_[n][d] * local[d];
    }
    std::array<int, 2> next{first_slots_[n], first_slots_[n] + static_cast<int>((volume(extents) + 1) / 2)};
    for (std::int64_t position = 0; position < volume(extents); ++position) {
      const Coordinate x = coordinate_at(position, extents);
      const Coordinate sent = plus(sent_corner, x);
      const int slot = next[std::reduce(x.begin(), x.end()) % 2]++;
      senders[slot] = 2 * lattice().index_of(sent) + lattice().part_of(sent);
      places[lexicographic(plus(corner_in_box, x), box)] = ~slot;
    }
  }
  order_.backend()->copy_bytes(senders_.data(), senders.data(), senders_.size());
  order_.backend()->copy_bytes(places_.data(), places.data(), places_.size());
}

}  // namespace trefoil
