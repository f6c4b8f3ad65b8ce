// What a backend does for an Engine.
//
// Write x_m for column m of a walker's inverse. Giving electron p the row u multiplies the determinant by R = u . x_p,
// and changes each x_m by Sherman and Morrison's formula:
//
//   x_m -= y (u . x_m - delta_mp),   y = x_p / R
//
// After k such moves, with u_t and y_t as the rows of U and Y, the stored columns are out of date by
//
//   x_m -= Y^T T (U x_m - d_m),   d_m[t] = delta_m,p_t,   T = (1 + L)^-1,   L_ts = u_t . y_s for s < t
//
// This is Woodbury's identity with its k x k matrix in triangular form. A move adds one row to each of U, Y and T, and
// an electron that moves twice is no special case. A move costs O(k N), and a flush three matrix products.
#pragma once

#include <cmath>

#include "trefoil/slater/array.hpp"
#include "trefoil/slater/engine.hpp"
#include "trefoil/slater/for_each.hpp"

namespace trefoil::slater {

struct Determinant {
  double log_modulus = 0;
  double phase_re = 1;
  double phase_im = 0;

  TREFOIL_ANYWHERE void multiply(double re, double im) {
    const double modulus = im == 0 ? fabs(re) : hypot(re, im);
    const double turned_re = (phase_re * re - phase_im * im) / modulus;
    phase_im = (phase_re * im + phase_im * re) / modulus;
    phase_re = turned_re;
    log_modulus += log(modulus);
  }
};

/// Whether a ratio of this size is lost in the rounding of its terms, whose sizes add up to `terms`.
TREFOIL_ANYWHERE bool is_lost(double size, double terms, Precision precision) {
  return size < 16 * epsilon(precision) * terms;
}

/// Whether a move can have a ratio of this size.
TREFOIL_ANYWHERE bool is_usable(double size) { return size > 0 && size < HUGE_VAL; }

/// A row of A times its column of the inverse is 1. The matrix counts as singular if the sizes of those terms add up to
/// so much that rounding could have made the inverse. Scaling a row or an orbital does not change that sum.
TREFOIL_ANYWHERE bool is_singular(double terms, int electrons) {
  return !(terms * 100 * electrons * epsilon(Precision::double_) < 1);
}

/// The vector v of signs on which the drift is measured.
TREFOIL_ANYWHERE double probe(int electron) {
  const auto index = static_cast<std::uint32_t>(electron);
  return ((index * index * 0x9e3779b9U) >> 31U) != 0 ? -1 : 1;
}

/// What an Engine shares with its Inverses.
struct Batch {
  std::shared_ptr<Backend> backend;
  EngineOptions options;
  Array<double> matrices;  ///< [walker][electron][orbital]
  Array<double> proposed;  ///< [walker][orbital]
  Array<Determinant> determinants;
  Array<int> refused;  ///< 1 + the electron of a move that could not be made, or 0.
};

/// The products of `count` rows[walker][count][orbital] with the selected column, for results[walker][count].
struct Contraction {
  const double* rows = nullptr;
  int count = 0;
  Complex* results = nullptr;
};

/// Arguments are checked, and lie in the backend's memory.
class Inverses : public Component {
 public:
  virtual std::string description() const = 0;

  /// Sets the inverse and the determinant of the listed walkers, from `matrices` for all walkers. Returns those that
  /// are singular, and so unchanged. No move is pending.
  virtual std::vector<int> invert(const double* matrices, const std::vector<int>& walkers) = 0;

  /// Brings a copy of the electron's column up to date. It serves until `accept` or `invert`.
  virtual void select(int electron) = 0;

  /// With `ratios`, also gives those of the proposed rows, and divides the results by them.
  virtual void contract(const Contraction& contraction, Complex* ratios) = 0;

  /// Gives the selected electron the proposed row, in the matrices, the determinants and the inverses.
  virtual void accept(int electron, const std::uint8_t* accepted) = 0;

  virtual void flush() = 0;

  /// By walker, the root mean square of D^-1 A A^-1 D v - v, where D holds the sizes of A's rows. No move is pending.
  virtual std::vector<double> drifts() = 0;

  /// Indexed [electron][orbital]. No move is pending.
  virtual std::vector<Complex> columns(int walker) = 0;
};

class InverseKernels : public Component {
 public:
  static constexpr const char* service = "slater_inverses";

  virtual std::unique_ptr<Inverses> make(const Batch& batch) const = 0;
};

/// Builds Implementation<T> for the numbers of the batch, where Cx is the template of complex numbers.
template <template <class> class Implementation, template <class> class Cx, class... Arguments>
std::unique_ptr<Inverses> make_inverses(const Batch& batch, const Arguments&... arguments) {
  const bool single = batch.options.precision == Precision::single;
  if (batch.options.complex) {
    if (single) return std::make_unique<Implementation<Cx<float>>>(batch, arguments...);
    return std::make_unique<Implementation<Cx<double>>>(batch, arguments...);
  }
  if (single) return std::make_unique<Implementation<float>>(batch, arguments...);
  return std::make_unique<Implementation<double>>(batch, arguments...);
}

}  // namespace trefoil::slater
