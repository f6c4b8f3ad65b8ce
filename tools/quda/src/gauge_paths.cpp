#include "gauge_paths.hpp"

#include <map>
#include <vector>

#include "fault.hpp"

namespace trefoil_quda {
namespace {

/// The step e < 4 goes forward along e, and 7 - e backward.
using Path = std::vector<int>;
using WeightedPaths = std::map<Path, double>;

WeightedPaths without_zeros(WeightedPaths paths) {
  std::erase_if(paths, [](const auto& entry) { return entry.second == 0; });
  return paths;
}

/// From x + d back to x.
WeightedPaths paths_of_action(int d, const PathWeights& weights) {
  const int back = 7 - d;
  WeightedPaths paths;
  for (int out = 0; out < 8; ++out) {
    if (out == d || out == back) continue;
    const int in = 7 - out;
    paths[{out, back, in}] = weights.staple;
    paths[{out, out, back, in, in}] = weights.rectangle;
    paths[{d, out, back, back, in}] = weights.rectangle;
    paths[{out, back, back, in, d}] = weights.rectangle;
  }
  return without_zeros(paths);
}

WeightedPaths paths_of_host(int** steps, std::span<const int> lengths, std::span<const double> coefficients) {
  WeightedPaths paths;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    require(lengths[i] == 3 || lengths[i] == 5, "lengths", "3 for a staple, or 5 for a rectangle");
    const int* first = &given(steps[i], "a path");
    paths[Path(first, first + lengths[i])] += coefficients[i];
  }
  return without_zeros(paths);
}

}  // namespace

PathWeights weights_of_paths(int*** paths, std::span<const int> lengths, std::span<const double> coefficients) {
  PathWeights weights;
  for (int d = 0; d < 4; ++d) {
    const WeightedPaths found = paths_of_host(&given(paths[d], "a direction of the paths"), lengths, coefficients);
    if (d == 0) {
      for (const auto& [path, weight] : found) (path.size() == 3 ? weights.staple : weights.rectangle) = weight;
    }
    require(found == paths_of_action(d, weights), "paths or coefficients",
            "the 6 staples with one coefficient, and the 18 paths of the rectangles with another or not at all");
  }
  return weights;
}

}  // namespace trefoil_quda
