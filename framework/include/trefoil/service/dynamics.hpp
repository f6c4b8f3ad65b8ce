// The kernels of molecular dynamics. Momenta P = sum_a p_a lambda_a have the space of the links, like forces:
//
//   H = sum_a p_a^2 / 2 + S = |P|^2 / 4 + S,   dU/dt = i P U,   dP/dt = -force
#pragma once

#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {

/// The action sum_x [plaquette sum_{d<e} (1 - Re tr P_de / 3) + rectangle sum_{d != e} (1 - Re tr R_de / 3)].
struct LoopWeights {
  double plaquette;
  double rectangle;

  /// How far from a link its loops reach.
  int depth() const { return rectangle == 0 ? 1 : 2; }
};

/// Of the Frobenius norms of a field's 3 x 3 matrices, over the whole lattice.
struct LinkNorms {
  double root_mean_square;
  double largest;
};

/// The one entry in a row of a matrix over flavour and spin; an index is 4 flavour + spin.
struct SpinEntry {
  int column;
  Complex value;
};

using SpinMatrix = std::vector<SpinEntry>;

/// A service of each backend: `context.service<DynamicsKernels>()`. Fields are in double.
class DynamicsKernels : public Component {
 public:
  static constexpr const char* service = "dynamics_kernels";

  virtual double loop_action(const Field& links, LoopWeights weights) const = 0;
  virtual void add_loop_force(const Field& force, const Field& links, LoopWeights weights) const = 0;

  /// P is the traceless part of i (Z - Z^dagger), with Z from `fill_gaussian`; so each p_a has variance 1.
  virtual void draw_momenta(const Field& momenta, const RandomStream& stream) const = 0;

  /// U = exp(i time P) U
  virtual void move_links(const Field& links, const Field& momenta, double time) const = 0;

  /// Waits for the device.
  virtual LinkNorms link_norms(const Field& field) const = 0;

  /// out = matrix in, for two different fields with 3 components per row.
  virtual void multiply_spin(const Field& out, const SpinMatrix& matrix, const Field& in) const = 0;
};

/// Of sqrt(sum_a (dS/dw_a)^2).
LinkNorms force_norms(const DynamicsKernels& kernels, const Field& force);

/// The norms over all ranks, from this rank's sum of squares and largest square. Collective.
LinkNorms total_link_norms(const Lattice& lattice, double sum_of_squares, double largest_square);

/// gamma_5, or for two flavours gamma_5 tau_1.
SpinMatrix gamma5_tau1(int flavours);

}  // namespace trefoil
