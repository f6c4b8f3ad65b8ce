// The residual polynomial of GMRES, as the weights of Richardson steps: p(A) = prod_k (1 - weight_k A).
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil::krylov {

struct GmresPolynomial {
  std::vector<Complex> weights;  ///< In an order that keeps the partial products small.
  double reduction = 1;          ///< |p(A) b| / |b|
  int applications = 0;          ///< What it took to find.
};

/// Each next root is the one at which the product of the factors before it is largest (Leja's order).
void order_by_distance(std::vector<Complex>& roots);

/// Runs GMRES on A x = b, for at most `degree` steps or until the residual has fallen to `tolerance`. It destroys b.
GmresPolynomial gmres_polynomial(const Operator& op, const Field& b, int degree, double tolerance);

}  // namespace trefoil::krylov
