// The growing basis of GCR and FGMRES.
#pragma once

#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {

/// What one source has built since its last update. Its correction is dx = Z y, where U y = g.
struct Subspace {
  Source* source;
  std::vector<Field> z = {};                 ///< Search directions.
  std::vector<Field> basis = {};             ///< Orthogonal vectors, which span A Z.
  std::vector<std::vector<Complex>> u = {};  ///< An upper triangle, by columns.
  std::vector<Complex> g = {};

  /// If the source is due, or has `restart` directions: sets dx, asks for an update, and returns true.
  bool close(std::size_t restart) const;
};

/// A basis for each source, as `dots` and `combine` take them.
template <class Subspaces>
std::vector<Field> all_bases(const Subspaces& subspaces) {
  std::vector<Field> bases;
  for (const Subspace& subspace : subspaces) bases.insert(bases.end(), subspace.basis.begin(), subspace.basis.end());
  return bases;
}

}  // namespace trefoil::krylov
