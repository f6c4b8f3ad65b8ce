#include "dense_hops.hpp"

#include <vector>

#include "trefoil/field/halo.hpp"

namespace trefoil::coarse_dslash {

DenseHops::DenseHops(const Space& space, int positive, Precision storage)
    : space_(space), positive_(positive), storage_(storage), plan_(space.backend, space.lattice, 1) {
  for (int part = 0; part < lattice().parts(); ++part) {
    links_[part] = matrices(part, face_count * size());
    neighbours_[part] = Buffer(space.backend, sizeof(int) * face_count * lattice().sites_in(part));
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
      const DenseBuffer ghosts = lattice().has_halo(d) ? hopping(part, forward, 1).ghosts : vectors(part, 0);
      store_columns(backend(), links(part), face_of(d, -1) * size(), size(), forward.view(),
                    {true, positive_, neighbours_[part].as<int>(), face_of(d, -1), ghosts.view()});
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

DenseHops::WithHalos<Factor> DenseHops::hopping(int part, const DenseBuffer& in, float weight,
                                                const std::optional<DenseBuffer>& faces) const {
  const DenseBuffer sent = faces ? *faces : slots(in.view().sources);
  if (!faces && lattice().has_halos() && in.view().data != nullptr) {
    gather(backend(), sent.view(), in.view(), plan_.slot_sites(other(part)), plan_.first_slots().back());
  }
  const DenseBuffer ghosts = exchange(sent);
  return {{links(part), in.view(), size(), weight, 0, face_count, neighbours_[part].as<int>(), ghosts.view()}, ghosts};
}

DenseHops::WithHalos<FusedHops::SecondHop> DenseHops::second_hop(int part, const DenseBuffer& hop_terms, float weight,
                                                                 const DenseBuffer& faces) const {
  const DenseBuffer ghosts = exchange(faces);
  return {{hop_terms.view(), neighbours_[part].as<int>(), ghosts.view(), weight}, ghosts};
}

DenseBuffer DenseHops::exchange(const DenseBuffer& sent) const {
  if (!lattice().has_halos()) return sent;
  const int sources = sent.view().sources;
  DenseBuffer ghosts = slots(sources);
  HaloExchange(space_.backend, lattice(), sent.buffer(), ghosts.buffer(), plan_.faces(number_bytes * sources * size()))
      .finish();
  return ghosts;
}

void DenseHops::find_neighbours(int part) {
  std::vector<int> table;
  for (int site = 0; site < lattice().sites_in(part); ++site) {
    for (int face = 0; face < face_count; ++face) {
      table.push_back(neighbour(lattice().coordinate_of(part, site), face / 2, face % 2 == 0 ? +1 : -1));
    }
  }
  space_.backend->copy_bytes(neighbours_[part].data(), table.data(), neighbours_[part].size());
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
