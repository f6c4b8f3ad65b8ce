// The gamma matrices that a job names, and what contractions do with them on the host.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/field/gamma.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/service/contractions.hpp"

namespace trefoil::hadrons {

inline constexpr int spins = 4;

struct NamedGamma {
  std::string name;
  SpinMatrix matrix;
};

/// The product of the factors 1, gx, gy, gz, gt and g5 in a name such as "gtg5". Throws an InputError at `path`.
NamedGamma gamma_named(const std::string& name, const std::string& path);

NamedGamma gamma_at(const Config& config, const std::string& key);

/// The list of names at a key. For "all", the 16 products that span the matrices.
std::vector<NamedGamma> gammas_at(const Config& config, const std::string& key);

SpinMatrix adjoint(const SpinMatrix& matrix);

/// The t of the operator's term i t gamma_5; 0 if it states none.
double twist_of(const Operator& op);

/// The R of S -> R S R, for a task's key `basis`: (1 + i sign(mu) gamma_5) / sqrt(2) if that is "physical", or else 1.
SpinMatrix basis_rotation(const Config& config, const Operator& op);

/// tr [matrix block]
inline Complex trace(const SpinMatrix& matrix, const SpinBlock& block) {
  Complex sum = 0;
  for (int row = 0; row < spins; ++row) sum += matrix[row].value * block[spins * matrix[row].column + row];
  return sum;
}

}  // namespace trefoil::hadrons
