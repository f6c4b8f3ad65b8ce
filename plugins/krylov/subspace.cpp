#include "subspace.hpp"

namespace trefoil::krylov {

bool Subspace::close(std::size_t restart) const {
  if (!source->due && z.size() < restart) return false;
  std::vector<Complex> y = g;
  y.resize(z.size());
  for (std::size_t column = y.size(); column-- > 0;) {
    y[column] = ratio(y[column], u[column][column]);
    for (std::size_t row = 0; row < column; ++row) y[row] -= u[column][row] * y[column];
  }
  combine(y, z, 0.0, source->dx);
  source->due = true;
  return true;
}

}  // namespace trefoil::krylov
