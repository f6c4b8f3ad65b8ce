// The site-local parts of the operator. Each is one real matrix over the fifth dimension for each chirality:
//
//   Lambda psi_s = P_+ psi_{s-1} + P_- psi_{s+1},   psi_{-1} = -m psi_{Ls-1},   psi_Ls = -m psi_0
//   B = b5 + c5 Lambda,   A = (4 - m5) B + 1 - Lambda
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/core/types.hpp"
#include "trefoil/field/buffer.hpp"

namespace trefoil::moebius {

inline constexpr int most_slices = 64;

/// A matrix by the entries that are not zero, with as many for each row.
class Mixing {
 public:
  struct Entry {
    double wide;
    float narrow;  ///< The same weight.
    int column;
  };

  /// `entries` is [chirality][row][entry], with the chirality gamma_5 = +1 first.
  Mixing(const std::shared_ptr<Backend>& backend, std::vector<Entry> entries, int width, std::optional<double> scalar);

  /// In the backend's memory.
  const Entry* entries() const;
  const std::vector<Entry>& host_entries() const { return host_entries_; }
  int width() const { return width_; }
  /// Present if the matrix is this multiple of the unit matrix.
  std::optional<double> scalar() const { return scalar_; }

 private:
  std::vector<Entry> host_entries_;
  mutable bool uploaded_ = false;
  Buffer entries_;
  int width_;
  std::optional<double> scalar_;
};

struct Mixings {
  /// Of the operator, or the adjoints of these.
  struct Blocks {
    Mixing a, a_inverse, b, b_a_inverse;
  };

  /// From a node's keys `ls`, `m5`, `b5`, `c5` and `mass`. Throws an InputError if A has no inverse.
  static Mixings of(const Config& config);

  const Blocks& operator[](Adjoint adjoint) const { return blocks[static_cast<int>(adjoint)]; }

  std::array<Blocks, 2> blocks;
  Mixing one;
  Mixing source_hops, source_diagonal;  ///< 1 - c5 D_W = source_hops H + source_diagonal
};

}  // namespace trefoil::moebius
