// The kernels that contract quark fields. They know no gamma matrix: those act on their small results and tables.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// For each n of `momenta`, the sum over a time slice with the weight exp(-2 pi i sum_d n_d (x - origin)_d / L_d).
struct Projection {
  std::vector<std::array<double, 3>> momenta;
  Coordinate origin = {};
};

/// A 4 x 4 matrix over spin, with row alpha and column beta at 4 alpha + beta.
using SpinBlock = std::array<Complex, 16>;

/// The colour matrix of a propagator for one spin at each end. Its entry (a, a') is the component 3 sink + a of the
/// field 3 source + a'.
struct SpinPair {
  int sink, source;

  auto operator<=>(const SpinPair&) const = default;
};

/// Adds the complex conjugate of weight eps_abc eps_a'b'c' A^{aa'} B^{bb'} to the entry (c, c') of a colour matrix.
struct DiquarkTerm {
  SpinPair out, a, b;
  Complex weight;
};

/// A service of each backend: `context.service<ContractionKernels>()`. Fields are spinors in double, on all sites.
class ContractionKernels : public Component {
 public:
  static constexpr const char* service = "contraction_kernels";

  /// The projections of sum_k sum_colour right[k]_alpha left[k]_beta^*, as [momentum][global t]. So the trace with a
  /// matrix Gamma is the projection of sum_k left[k]^dagger Gamma right[k]. Collective.
  virtual std::vector<SpinBlock> bilinears(Fields left, Fields right, const Projection& projection) const = 0;

  /// The temporary memory of `bilinears`.
  virtual std::size_t bilinears_workspace(const Space& space, const Projection& projection) const = 0;

  /// Sets `out` to the sum of the terms. All three are propagators of 12 fields, and `out` is neither of the others.
  virtual void diquarks(Fields out, Fields a, Fields b, std::span<const DiquarkTerm> terms) const = 0;
};

}  // namespace trefoil
