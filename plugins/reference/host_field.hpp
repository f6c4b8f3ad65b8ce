// A field as a plain host array, with enough of a border that nearby sites can be read by their coordinates.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "trefoil/field/field_access.hpp"
#include "trefoil/field/halo.hpp"

namespace trefoil::reference {

using Link = Eigen::Matrix<Complex, 3, 3, Eigen::RowMajor>;

inline Coordinate shifted(Coordinate x, int direction, int step) {
  x[direction] += step;
  return x;
}

/// Of the local site at a lexicographic position.
inline Coordinate global_coordinate(const Lattice& lattice, std::int64_t position) {
  Coordinate x = coordinate_at(position, lattice.local());
  for (int d = 0; d < dimensions; ++d) x[d] += lattice.origin()[d];
  return x;
}

class HostField {
 public:
  explicit HostField(const Field& field, int depth = 1) : components_(field.space().components) {
    const BorderedField bordered = with_border(field, depth);
    extents_ = bordered.field.lattice().local();
    margin_ = bordered.margin;
    values_ = download(bordered.field);
  }

  /// The components at a local coordinate, which may lie `depth` steps outside in each direction.
  const Complex* at(Coordinate x) const {
    for (int d = 0; d < dimensions; ++d) x[d] = (x[d] + margin_[d] + extents_[d]) % extents_[d];
    return &values_[lexicographic(x, extents_) * components_];
  }

  /// For a gauge field: U_d(x).
  Link link(const Coordinate& x, int d) const { return Link(at(x) + std::ptrdiff_t{9} * d); }

 private:
  int components_;
  Coordinate extents_{};
  Coordinate margin_{};
  std::vector<Complex> values_;
};

inline void set_each_link(const Field& field, const std::function<Link(const Coordinate&, int)>& value) {
  std::vector<Complex> values(field.space().local_sites() * field.space().components);
  for (std::size_t link = 0; 9 * link < values.size(); ++link) {
    const Coordinate x = coordinate_at(static_cast<std::int64_t>(link / dimensions), field.lattice().local());
    Eigen::Map<Link> entry(&values[9 * link]);
    entry = value(x, static_cast<int>(link % dimensions));
  }
  upload(field, values);
}

}  // namespace trefoil::reference
