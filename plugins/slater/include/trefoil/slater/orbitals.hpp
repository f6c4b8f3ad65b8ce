// The nodes of the kinds "orbitals" and "wavefunction".
#pragma once

#include <array>
#include <memory>

#include "trefoil/slater/engine.hpp"

namespace trefoil::slater {

using Position = std::array<double, 3>;

/// Point p is first[p * stride].
struct Points {
  const Position* first;
  std::size_t count;
  int stride = 1;
};

/// Where orbitals are wanted; null if they are not. A complex number is two doubles.
struct OrbitalRows {
  double* values = nullptr;      ///< [point][orbital]
  double* gradients = nullptr;   ///< [point][3][orbital]
  double* laplacians = nullptr;  ///< [point][orbital]
};

/// One orbital for each electron, and the V of the Hamiltonian H = -1/2 sum_e laplace_e + V that they are meant for.
/// All pointers lead into the backend's memory, and calls are queued; for_each.hpp runs one source on every backend.
class Orbitals : public Node {
 public:
  virtual int count() const = 0;
  virtual bool is_complex() const = 0;

  /// Walkers start in a Gaussian cloud about the origin, with this standard deviation in each direction.
  virtual double extent() const = 0;

  virtual void evaluate(const Points& points, const OrbitalRows& rows) const = 0;

  /// energies[walker] = V(positions[walker][electron])
  virtual void potential(const Position* positions, int walkers, double* energies) const = 0;
};

/// A determinant of orbitals.
class Wavefunction : public Node {
 public:
  virtual const Orbitals& orbitals() const = 0;

  /// The options of its engines, but for the walkers.
  virtual const EngineOptions& options() const = 0;
};

}  // namespace trefoil::slater
