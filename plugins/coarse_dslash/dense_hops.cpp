#include "dense_hops.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace trefoil::coarse_dslash {

DenseHops::DenseHops(const Space& space, int positive, Precision storage)
    : space_(space), positive_(positive), storage_(storage), plan_(space.backend, space.lattice, 1) {
  for (int part = 0; part < lattice().parts(); ++part) {
    links_[part] = matrices(part, face_count * size());
    neighbours_[part] = Buffer(space.backend, sizeof(int) * face_count * lattice().sites_in(part));
    order_[part] = Buffer(space.backend, sizeof(int) * lattice().sites_in(part));
  }
}

MatrixBuffer DenseHops::matrices(int part, int columns) const {
  return {space_.backend, lattice().sites_in(part), size(), columns, storage_};
}

DenseBuffer DenseHops::vectors(int part, std::size_t sources) const {
  return {space_.backend, static_cast<std::size_t>(lattice().sites_in(part)), sources, size()};
}

Placement DenseHops::placement(Adjoint adjoint) const {
  return {.shift = lattice().parts() - 1,
          .chirality = {size()},
          .width = size(),
          .negated_from = adjoint == Adjoint::yes ? positive_ : size()};
}

DenseBuffer DenseHops::packed(Fields fields, int part, Adjoint adjoint) const {
  require_space(fields, space_.with(fields.space().precision).with(fields.space().sites), fields.size());
  DenseBuffer dense = vectors(part, fields.size());
  pack(dense.view(), fields, part, placement(adjoint));
  return dense;
}

void DenseHops::set_columns(int direction, int first, Fields columns) {
  for (int part = 0; part < lattice().parts(); ++part) {
    store_columns(backend(), links(part), face_of(direction, +1) * size() + first, static_cast<int>(columns.size()),
                  packed(columns, part).view());
  }
}

void DenseHops::complete() {
  for (int part = 0; !has_neighbours_ && part < lattice().parts(); ++part) find_neighbours(part);
  has_neighbours_ = true;
  for (int part = 0; part < lattice().parts(); ++part) {
    const DenseBuffer forward = vectors(other(part), size());
    for (int d = 0; d < dimensions; ++d) {
      load_columns(backend(), forward.view(), links(other(part)), face_of(d, +1) * size(), 1);
      const DenseBuffer ghosts =
          lattice().has_halo(d) ? exchange(part, faces(part, forward), [](Dense, Selection) {}) : vectors(part, 0);
      store_columns(backend(), links(part), face_of(d, -1) * size(), size(), forward.view(),
                    {true, positive_, neighbours(part), face_of(d, -1), ghosts.view()});
    }
  }
}

DenseBuffer DenseHops::slots(std::size_t sources) const {
  return {space_.backend, static_cast<std::size_t>(plan_.first_slots().back()), sources, size()};
}

FusedHops::Outgoing DenseHops::outgoing(const DenseBuffer& slots) const {
  FusedHops::Outgoing made{slots.view(), {}};
  for (int face = 0; face < face_count; ++face)
    made.shifts[face] = plan_.first_slots()[face] - plan_.first_slots()[face ^ 1];
  return made;
}

DenseBuffer DenseHops::faces(int part, const DenseBuffer& in) const {
  DenseBuffer sent = slots(in.view().sources);
  if (lattice().has_halos() && in.view().data != nullptr) {
    gather(backend(), sent.view(), in.view(), plan_.slot_sites(other(part)), plan_.first_slots().back());
  }
  return sent;
}

void DenseHops::find_neighbours(int part) {
  std::vector<int> table;
  for (int site = 0; site < lattice().sites_in(part); ++site) {
    for (int face = 0; face < face_count; ++face) {
      table.push_back(neighbour(lattice().coordinate_of(part, site), face / 2, face % 2 == 0 ? +1 : -1));
    }
  }
  space_.backend->copy_bytes(neighbours_[part].data(), table.data(), neighbours_[part].size());
  std::vector<int> order(lattice().sites_in(part));
  std::iota(order.begin(), order.end(), 0);
  const auto rest = std::stable_partition(order.begin(), order.end(), [&](int site) {
    return std::ranges::min(std::span(table).subspan(face_count * site, face_count)) >= 0;
  });
  interior_[part] = static_cast<int>(rest - order.begin());
  space_.backend->copy_bytes(order_[part].data(), order.data(), order_[part].size());
}

int DenseHops::neighbour(Coordinate x, int direction, int step) const {
  Coordinate extents = lattice().local();
  const int next = x[direction] + step;
  if (!lattice().has_halo(direction) || (next >= 0 && next < extents[direction])) {
    x[direction] = (next + extents[direction]) % extents[direction];
    return lattice().index_of(x);
  }
  x[direction] = 0;
  extents[direction] = 1;
  const auto within_face = static_cast<int>(lexicographic(x, extents) / lattice().parts());
  return ~(plan_.first_slots()[face_of(direction, -step)] + within_face);
}

std::shared_ptr<CoarseHops> make_hops(const Space& space, int positive, Precision storage) {
  return std::make_shared<DenseHops>(space, positive, storage);
}

}  // namespace trefoil::coarse_dslash
