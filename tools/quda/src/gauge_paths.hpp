#pragma once

#include <span>

namespace trefoil_quda {

/// The coefficients that a host gives to all staples, and to all paths that close a 2 x 1 rectangle.
struct PathWeights {
  double staple = 0;
  double rectangle = 0;
};

/// Throws if paths[d][i] are anything else for some direction d.
PathWeights weights_of_paths(int*** paths, std::span<const int> lengths, std::span<const double> coefficients);

}  // namespace trefoil_quda
