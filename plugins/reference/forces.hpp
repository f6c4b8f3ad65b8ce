// Forces, from the definition: dS/dw_a = Re tr (i lambda_a g) if S changes by Re tr (dU U^dagger g).
#pragma once

#include <functional>

#include "host_field.hpp"

namespace trefoil::reference {

std::array<Link, 8> gell_mann_matrices();

/// The link that one step from x passes; x moves along.
Link walk(const HostField& u, Coordinate& x, Step step);

/// Adds sum_a lambda_a Re tr (i lambda_a g(x, d)) to each link of `force`.
void add_to_force(const Field& force, const std::function<Link(const Coordinate&, int)>& g);

}  // namespace trefoil::reference
