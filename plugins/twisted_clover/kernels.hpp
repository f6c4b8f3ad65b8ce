// What the twisted-clover operator asks of a backend.
//
//   M = A - kappa H,   A = 1 + C + 2 i kappa mu gamma_5,   or for the doublet
//                      A = 1 + C + 2 i kappa mu gamma_5 tau_3 - 2 kappa epsilon tau_1
//   H psi(x) = sum_d (1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d)
//   C = -kappa csw sum_{d<e} gamma_d gamma_e F_de
//
// With open boundaries, the first and last slice have neither H nor C, and on the slices beside them C gains
// 2 kappa (cf - 1).
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"

namespace trefoil::twisted_clover {

struct Parameters {
  int flavours;
  double kappa;
  double mu;
  double epsilon;
  double csw;
  std::array<Complex, 4> boundary_phases;  ///< psi(x + L_d) = phase_d psi(x)
  bool compress_links;                     ///< Whether two rows of each link are stored, or for one flavour all three.
  bool open;
  double cf;

  /// Whether the site-local term differs between sites.
  bool has_blocks() const { return csw != 0 || cf != 1; }
};

/// One of the two opposite eigenvalues of i twist tau_3 - splitting tau_1.
inline Complex flavour_eigenvalue(double twist, double splitting) {
  return std::sqrt(Complex((splitting - twist) * (splitting + twist)));
}

/// One pass over the sites of a parity, from which every form of the operator is made:
///
///   out = a r + b previous,   r = factor [A^-1] [H] in + [[A] x] + [source_weight source]
///
/// With Adjoint::yes, A and H are replaced by their adjoints.
struct Pass {
  enum class Local { none, inverse_on_in, diagonal_on_x };

  Fields out;
  std::optional<Fields> in = std::nullopt;  ///< H acts on it if its parity is not that of `out`.
  double factor = 1;
  std::optional<Fields> x = std::nullopt;
  std::optional<Fields> source = std::nullopt;
  double source_weight = 1;
  Local local = Local::none;
  Adjoint adjoint = Adjoint::no;
  Coefficient a = 1.0;
  Coefficient b = 0.0;
  std::optional<Fields> previous = std::nullopt;  ///< If absent, `out`.
  bool wants_norm = false;
  double rho = 0;                                 ///< Added to the twist 2 kappa mu.
  std::optional<int> only_face = std::nullopt;    ///< Keeps one of the eight terms of H, numbered as by `face_of`.
  std::optional<Fields> inverted = std::nullopt;  ///< Gets the adjoint of A^-1 times `out`.
};

/// The links and the clover term in one precision, and the kernels that read them.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Derives the stored data from the links. A lower precision rounds the clover term of `exact`, which is in double.
  virtual void prepare(const Field& links, const Kernels& exact) = 0;

  /// Returns this rank's |out|^2 if the pass wants it.
  virtual std::optional<Scalars> run(const Pass& pass) = 0;

  /// The blocks of clover.hpp on one parity; empty unless the operator has them.
  virtual Buffer clover_blocks(int part) const = 0;
};

/// Each is a source file of its own, so that they compile in parallel. `space` is that of the spinors.
std::unique_ptr<Kernels> make_double_kernels(const Space& space, const Parameters& parameters);
std::unique_ptr<Kernels> make_single_kernels(const Space& space, const Parameters& parameters);
std::unique_ptr<Kernels> make_half_kernels(const Space& space, const Parameters& parameters);

}  // namespace trefoil::twisted_clover
