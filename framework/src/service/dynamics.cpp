#include "trefoil/service/dynamics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trefoil {

LinkNorms force_norms(const DynamicsKernels& kernels, const Field& force) {
  const LinkNorms norms = kernels.link_norms(force);
  return {norms.root_mean_square / std::numbers::sqrt2, norms.largest / std::numbers::sqrt2};
}

LinkNorms total_link_norms(const Lattice& lattice, double sum_of_squares, double largest_square) {
  Communicator& communicator = lattice.communicator();
  std::vector<double> values(communicator.size() + 1);
  values[communicator.rank()] = largest_square;
  values.back() = sum_of_squares;
  communicator.sum(values);
  const double mean = values.back() / static_cast<double>(dimensions * volume(lattice.global()));
  const double largest = std::isnan(mean) ? mean : *std::max_element(values.begin(), values.end() - 1);
  return {std::sqrt(mean), std::sqrt(largest)};
}

}  // namespace trefoil
