// Getting values into and out of a field, whatever its layout.
//
// Host arrays hold [site][component] for this rank's sites, x fastest. For a field of one parity, the other parity's
// sites are left out.
#pragma once

#include <span>
#include <vector>

#include "trefoil/field/field.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {

/// Sets or gets as many sites as `values` holds, from `first_site` on.
void upload(const Field& field, std::span<const Complex> values, std::int64_t first_site = 0);
void download(const Field& field, std::span<Complex> values, std::int64_t first_site = 0);
std::vector<Complex> download(const Field& field);

/// Copies a box of local sites between two fields on all sites, which differ at most in their lattice.
void copy_box(const Field& to, const Coordinate& to_origin, const Field& from, const Coordinate& from_origin,
              const Coordinate& extents);

/// Independent components z with weight exp(-|z|^2); the draw is the component.
void fill_gaussian(const Field& field, const RandomStream& stream);

/// 1 in one component of one global site, and 0 elsewhere. The field lives on all sites.
void fill_point(const Field& field, const Coordinate& site, int component);

}  // namespace trefoil
