// Products of links along paths, such as plaquettes and staples, on one rank or many.
#pragma once

#include "trefoil/field/halo.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/su3.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::sdk {

/// Walks on links in double. A path may stray from its start by the depth of the border, in each direction; nothing
/// checks that. The links are periodic, without the fermions' boundary phases.
class LinkPaths {
 public:
  static constexpr int lanes = lanes_for<Double>;
  using Matrix = ColourMatrix<Simd<double, lanes>>;

  /// The end of a path.
  struct Cursor {
    Point<lanes> point;
    int part;
  };

  /// `bordered` is `with_border(links, depth)`, and outlives the launch.
  LinkPaths(const Field& links, const BorderedField& bordered)
      : local_(links.lattice()),
        bordered_(bordered.field.lattice()),
        margin_(bordered.margin),
        part_change_((local_.first_part + bordered.field.lattice().part_of(margin_)) % 2),
        links_{view<Double, 9>(bordered.field, 0), view<Double, 9>(bordered.field, 1)} {}

  /// A path of no length, at a local site of this part.
  TREFOIL_INLINE Cursor start(Site<lanes> site, int part) const {
    return {bordered_.embed(local_.point(site, part), margin_), part ^ part_change_};
  }

  /// Moves the cursor by a `step` of +1 or -1, and returns the link that it passed: U_d(x), or U_d(x - d)^dagger.
  TREFOIL_INLINE Matrix walk(Cursor& cursor, int direction, int step) const {
    const Cursor from = cursor;
    cursor = {bordered_.neighbour(from.point, direction, step), 1 - from.part};
    const Cursor& owner = step > 0 ? from : cursor;
    const Matrix link = links_[owner.part].load<Reuse::later>(bordered_.place(owner.point), direction);
    return step > 0 ? link : dagger(link);
  }

  /// Round the unit square +d, +e, -d, -e, beginning with its side number `first_side`. That of side 0 is the
  /// plaquette, and all four make the clover.
  TREFOIL_NOINLINE Matrix square(Cursor cursor, int d, int e, int first_side) const {
    Matrix product{};
    for (int n = 0; n < 4; ++n) {
      const int side = (first_side + n) % 4;
      const Matrix link = walk(cursor, side % 2 == 0 ? d : e, side < 2 ? +1 : -1);
      product = n == 0 ? link : multiply(product, link);
    }
    return product;
  }

 private:
  Geometry local_;
  Geometry bordered_;
  Coordinate margin_;
  int part_change_;
  View<Double, 9> links_[2];  // NOLINT(modernize-use-default-member-init): it depends on an argument
};

}  // namespace trefoil::sdk
