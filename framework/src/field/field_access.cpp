#include "trefoil/field/field_access.hpp"

#include "trefoil/field/backend.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil {
namespace {

void require_range(const Space& space, std::size_t values, std::int64_t first_site) {
  const auto sites = static_cast<std::int64_t>(values / space.components);
  if (values % space.components != 0 || first_site < 0 || first_site + sites > space.local_sites()) {
    throw std::invalid_argument("the host array does not fit a field of " + to_string(space));
  }
}

void require_box(const Field& field, const Coordinate& origin, const Coordinate& extents) {
  for (int d = 0; d < dimensions; ++d) {
    if (origin[d] < 0 || origin[d] + extents[d] > field.lattice().local()[d] || field.space().sites != Sites::all) {
      throw std::invalid_argument("the box does not lie in a field of " + to_string(field.space()));
    }
  }
}

}  // namespace

void upload(const Field& field, std::span<const Complex> values, std::int64_t first_site) {
  require_range(field.space(), values.size(), first_site);
  field.backend().layout().upload(field, values, first_site);
}

void download(const Field& field, std::span<Complex> values, std::int64_t first_site) {
  require_range(field.space(), values.size(), first_site);
  field.backend().layout().download(field, values, first_site);
}

std::vector<Complex> download(const Field& field) {
  std::vector<Complex> values(field.space().local_sites() * field.space().components);
  download(field, values);
  return values;
}

void copy_box(const Field& to, const Coordinate& to_origin, const Field& from, const Coordinate& from_origin,
              const Coordinate& extents) {
  Space alike = from.space();
  alike.lattice = to.space().lattice;
  require_space(to, alike, 1);
  require_box(to, to_origin, extents);
  require_box(from, from_origin, extents);
  to.backend().layout().copy_box(to, to_origin, from, from_origin, extents);
}

void fill_gaussian(const Field& field, const RandomStream& stream) {
  field.backend().layout().fill_gaussian(field, stream);
}

void fill_point(const Field& field, const Coordinate& site, int component) {
  require_space(field, field.space().with(Sites::all), 1);
  std::vector<Complex> values(field.space().components);
  values.at(component) = 1;
  set_zero(field);
  if (const auto x = field.lattice().find(site)) upload(field, values, lexicographic(*x, field.lattice().local()));
}

}  // namespace trefoil
