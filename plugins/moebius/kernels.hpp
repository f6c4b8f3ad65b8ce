// What the Moebius operator asks of a backend. H acts on each slice, and Mixings act on each site:
//
//   H psi(x) = sum_d (1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d)
#pragma once

#include <memory>

#include "mixings.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"
#include "trefoil/field/shell_plan.hpp"

namespace trefoil::moebius {

/// out = a (factor [after] H [before] in + on_x x) + b previous, on the sites of one parity. Either term may be absent.
struct Pass {
  Fields out;
  std::optional<Fields> in = std::nullopt;
  double factor = 1;
  const Mixing* before = nullptr;
  const Mixing* after = nullptr;
  std::optional<Fields> x = std::nullopt;
  const Mixing* on_x = nullptr;
  Adjoint adjoint = Adjoint::no;  ///< Of H.
  Coefficient a = 1.0;
  Coefficient b = 0.0;
  std::optional<Fields> previous = std::nullopt;  ///< If absent, `out`.
  bool wants_norm = false;
};

/// A slice for each chirality, with gamma_5 = +1 first. A field of one spinor a site has only the slice 0.
using Walls = std::array<int, 2>;

/// The links in one precision, and the kernels for the fields of that precision.
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual void prepare(const Field& links, const std::array<Complex, 4>& boundary_phases) = 0;
  /// Returns this rank's |out|^2 if the pass wants it.
  virtual std::optional<Scalars> run(const Pass& pass) = 0;
  /// Copies each chirality from one slice to another, and sets the rest of `out` to zero. The fields are on all sites.
  virtual void move_walls(const Field& out, Walls to, const Field& in, Walls from) const = 0;
};

std::unique_ptr<Kernels> make_kernels(const Space& space);

class HopForce {
 public:
  explicit HopForce(const Space& links);

  /// Adds the force of -sum_i Re left[i]^dagger H right[i] / 2.
  void add(const Field& force, const Field& links, Fields left, Fields right,
           const std::array<Complex, 4>& boundary_phases);

 private:
  ShellPlan plan_;
};

}  // namespace trefoil::moebius
