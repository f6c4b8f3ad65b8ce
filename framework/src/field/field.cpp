#include "trefoil/field/field.hpp"

#include "trefoil/core/format.hpp"
#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

std::size_t part_bytes(const Space& space, int part) {
  return space.backend->layout().part_bytes(space.lattice->sites_in(part), space.components, space.precision);
}

}  // namespace

std::int64_t Space::local_sites() const {
  return sites == Sites::all ? volume(lattice->local()) : lattice->sites_in(first_part());
}

std::size_t Space::bytes() const {
  std::size_t total = 0;
  for (int part = first_part(); part < end_part(); ++part) total += part_bytes(*this, part);
  return total;
}

bool Space::operator==(const Space& other) const {
  return backend == other.backend && (lattice == other.lattice || *lattice == *other.lattice) &&
         components == other.components && precision == other.precision && sites == other.sites;
}

std::string to_string(const Space& space) {
  constexpr std::array sites{"the even", "the odd", "all"};
  return text("{} components in {} on {} sites of {}", space.components, name_of(space.precision),
              sites[static_cast<int>(space.sites)], to_string(space.lattice->global()));
}

Field::Field(Space space) : space_(std::move(space)) {
  if (space_.components < 1 || (space_.sites != Sites::all && lattice().parts() == 1)) {
    throw std::invalid_argument("there is no field of " + to_string(space_));
  }
  for (int part = space_.first_part(); part < space_.end_part(); ++part) {
    parts_[part] = Buffer(space_.backend, part_bytes(space_, part));
  }
}

Field Field::operator[](Parity parity) const {
  if (lattice().parts() == 1 || space_.sites == sites_of(opposite(parity))) {
    throw std::invalid_argument("that parity is not part of a field of " + to_string(space_));
  }
  Field half = *this;
  half.space_.sites = sites_of(parity);
  half.parts_[static_cast<int>(opposite(parity))] = {};
  return half;
}

std::vector<Field> make_fields(const Space& space, std::size_t count) {
  std::vector<Field> fields;
  fields.reserve(count);
  while (fields.size() < count) fields.emplace_back(space);
  return fields;
}

std::vector<Field> restrict_to(Parity parity, Fields fields) {
  std::vector<Field> halves;
  halves.reserve(fields.size());
  for (const Field& field : fields) halves.push_back(field[parity]);
  return halves;
}

void require_space(Fields fields, const Space& space, std::size_t count) {
  if (fields.size() != count) throw std::invalid_argument(text("expected {} fields, got {}", count, fields.size()));
  for (const Field& field : fields) {
    if (field.space() != space) {
      throw std::invalid_argument(text("expected a field of {} on one backend and grid, got one of {}",
                                       to_string(space), to_string(field.space())));
    }
  }
}

}  // namespace trefoil
