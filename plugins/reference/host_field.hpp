// A field as a plain host array, with enough of a border that nearby sites can be read by their coordinates.
#pragma once

#include <Eigen/Geometry>
#include <functional>
#include <utility>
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

struct Step {
  int direction;
  int sign;
};

/// TA(A)
inline Link traceless_anti_hermitian(const Link& a) {
  const Link difference = a - a.adjoint();
  return difference / 2.0 - difference.trace() / 6.0 * Link::Identity();
}

/// Gram-Schmidt on the first two rows, and their cross product for the third.
inline Link orthonormalised(Link u) {
  u.row(0) /= u.row(0).norm();  // Eigen's normalize would pass over a row of zeros.
  for (int pass = 0; pass < 2; ++pass) u.row(1) -= u.row(0).dot(u.row(1)) * u.row(0);
  u.row(1) /= u.row(1).norm();
  u.row(2) = u.row(0).cross(u.row(1));  // Eigen's cross product conjugates its result.
  return u;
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
    for (int d = 0; d < dimensions; ++d) x[d] = ((x[d] + margin_[d]) % extents_[d] + extents_[d]) % extents_[d];
    return &values_[lexicographic(x, extents_) * components_];
  }

  /// For a gauge field: U_d(x).
  Link link(const Coordinate& x, int d) const { return Link(at(x) + std::ptrdiff_t{9} * d); }

  /// The product of the links on a path from x.
  Link product(Coordinate x, const std::vector<Step>& path) const {
    Link result = Link::Identity();
    for (const Step step : path) {
      const Coordinate from = std::exchange(x, shifted(x, step.direction, step.sign));
      result *= step.sign > 0 ? link(from, step.direction) : link(x, step.direction).adjoint();
    }
    return result;
  }

 private:
  int components_;
  Coordinate extents_{};
  Coordinate margin_{};
  std::vector<Complex> values_;
};

/// For any field of 3 x 3 matrices. `value` takes a local site, and the number of a matrix there.
inline void set_each_link(const Field& field, const std::function<Link(const Coordinate&, int)>& value) {
  std::vector<Complex> values(field.space().local_sites() * field.space().components);
  const int matrices = field.space().components / 9;
  for (std::size_t link = 0; 9 * link < values.size(); ++link) {
    const Coordinate x = coordinate_at(static_cast<std::int64_t>(link / matrices), field.lattice().local());
    Eigen::Map<Link> entry(&values[9 * link]);
    entry = value(x, static_cast<int>(link % matrices));
  }
  upload(field, values);
}

}  // namespace trefoil::reference
