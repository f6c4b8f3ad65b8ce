// Links that are sums of paths, and the unitary part of links. A gradient G is as in link_field.hpp.
#pragma once

#include "host_field.hpp"

namespace trefoil::reference {

struct WeightedPath {
  double weight;
  std::vector<Step> steps;
};

/// By the direction of the link that they make. None strays more than `depth` sites from any of its own.
struct PathSum {
  std::array<std::vector<WeightedPath>, dimensions> paths = {};
  int depth = 1;

  Field of(const Field& links) const;
  /// Adds to the gradient of the links what that of the sum amounts to.
  void pull_back(const Field& on_links, const Field& on_sum, const Field& links) const;
};

/// V (V^dagger V)^(-1/2)
Field unitary_part(const Field& v);
/// The gradient of V, from that of its unitary part.
Field through_unitary_part(const Field& on_w, const Field& v);

}  // namespace trefoil::reference
