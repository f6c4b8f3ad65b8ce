// What the staggered operators ask of a backend. With the signs eta of signs.hpp,
//
//   D psi(x) = sum_d eta_d(x) [X_d(x) psi(x + d) - X_d(x - d)^dagger psi(x - d)
//                              + L_d(x) psi(x + 3 d) - L_d(x - 3 d)^dagger psi(x - 3 d)].
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"

namespace trefoil::hisq {

/// X = fat + added W, and L_d(x) = long_weight W_d(x) W_d(x + d) W_d(x + 2 d). Without `fat`, X = W and L = 0.
struct HopLinks {
  Field w;  ///< Unitary.
  std::array<Complex, 4> boundary_phases;
  double bound;  ///< No entry of X is larger. It is NaN if any link holds one.
  std::optional<Field> fat = std::nullopt;
  double added = 0;
  double long_weight = 0;
};

/// out = a (factor D in + weight x) + b previous, on the sites of one parity.
struct Pass {
  Fields out, in;
  double factor = 1;
  std::optional<Fields> x = std::nullopt;
  double weight = 0;
  Coefficient a = 1.0;
  Coefficient b = 0.0;
  std::optional<Fields> previous = std::nullopt;  ///< If absent, `out`.
  bool wants_norm = false;
};

/// The links in one precision, and the kernel that reads them.
class HopKernels {
 public:
  virtual ~HopKernels() = default;

  virtual void prepare(const HopLinks& links) = 0;
  /// Returns this rank's |out|^2 if the pass wants it.
  virtual std::optional<Scalars> run(const Pass& pass) = 0;
};

/// How far D reaches.
constexpr int reach(bool has_long_links) { return has_long_links ? 3 : 1; }

/// `space` is that of the colour vectors.
std::unique_ptr<HopKernels> make_hop_kernels(const Space& space, bool has_long_links);

}  // namespace trefoil::hisq
