// The kernels that make and smear the sources of quarks.
#pragma once

#include <array>
#include <optional>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {

/// The global times t with t mod `period` = `first`.
struct TimeSlices {
  int first = 0;
  int period = 1;

  static TimeSlices only(int time, const Lattice& lattice) { return {time, lattice.global()[time_direction]}; }
  constexpr bool has(int time) const { return time % period == first; }
};

/// A field that is zero outside some slices, and outside one spin or colour if they are stated. A component is
/// 3 spin + colour.
struct Pattern {
  TimeSlices slices = {};
  std::optional<int> spin = std::nullopt;
  std::optional<int> colour = std::nullopt;
  /// Without it, the values are 1. With it, they are (+-1 +- i) / sqrt(2), with + where `uniform_pair` is above 1/2.
  /// The draw is the component, or with `spin` the colour, so that all spins get the same noise.
  std::optional<RandomStream> noise = std::nullopt;
};

/// exp(2 pi i sum_d n_d (x - origin)_d / L_d), for global x from 0 to L - 1.
struct PlaneWave {
  std::array<double, dimensions> n = {};
  Coordinate origin = {};
};

/// So many steps of
///
///   psi <- [psi + alpha sum_{d = x, y, z} (w_d U_d(x) psi(x + d) + w_d^* U_d(x - d)^dagger psi(x - d))] / (1 + 6
///   alpha)
///
/// with w_d = exp(-2 pi i momentum_d / L_d). They are Hermitian, and favour the plane wave with n = momentum.
struct GaussianSteps {
  double alpha;
  int steps;
  std::array<double, 3> momentum = {};
  Precision precision = Precision::double_;  ///< Single needs a multiple of 12 components.
};

/// A service of each backend: `context.service<SourceKernels>()`. Fields are in double, on all sites.
class SourceKernels : public Component {
 public:
  static constexpr const char* service = "source_kernels";

  virtual void fill(const Field& field, const Pattern& pattern) const = 0;

  /// Multiplies by the wave on some slices, and by zero on the others.
  virtual void multiply(const Field& field, const PlaneWave& wave, TimeSlices slices) const = 0;

  /// The temporary memory of `multiply`: a table of the wave along each direction.
  static std::size_t multiply_workspace(const Lattice& lattice) {
    const Coordinate& extents = lattice.local();
    return (extents[0] + extents[1] + extents[2] + extents[3]) * sizeof(Complex);
  }

  /// In place, for a multiple of 3 components. With `time`, the caller promises that the fields are zero on all other
  /// slices, which saves the work on them. Collective.
  virtual void smear(Fields psi, const Field& links, const GaussianSteps& steps, std::optional<int> time) const = 0;

  /// The temporary memory of `smear`.
  virtual std::size_t smear_workspace(const Space& space, std::size_t fields, const GaussianSteps& steps) const = 0;
};

}  // namespace trefoil
