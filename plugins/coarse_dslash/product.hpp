// What the kernels of product.cpp share.
#pragma once

#include "access.hpp"

namespace trefoil::coarse_dslash {

/// The arguments of `multiply`.
struct Product {
  Product(Dense to, const Factor& first, const std::optional<Factor>& second, const std::optional<Step>& update)
      : out(to), factors{first, second.value_or(first)}, factor_count(second ? 2 : 1) {
    if (!update) return;
    x = update->x;
    b = update->b;
    weight = {static_cast<float>(update->weight.real()), static_cast<float>(update->weight.imag())};
  }

  TREFOIL_INLINE bool steps() const { return x.data != nullptr; }

  /// Writes the result for one entry of the sum, and returns it.
  TREFOIL_INLINE Cx<float> store(int matrix, int source, int row, Cx<float> sum) const {
    if (steps()) {
      sum = add_product(Number(numbers(x, matrix, source)[row]), weight, Number(numbers(b, matrix, source)[row]) - sum);
    }
    numbers(out, matrix, source)[row] = Number{sum};
    return sum;
  }

  Dense out;
  Factor factors[2];  // NOLINT(modernize-use-default-member-init): it depends on an argument
  int factor_count;
  Dense x, b;
  Cx<float> weight{};
};

constexpr int divide_up(int n, int divisor) { return (n + divisor - 1) / divisor; }

}  // namespace trefoil::coarse_dslash
