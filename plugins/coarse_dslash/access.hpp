// A kernel's side of Dense and Matrices.
#pragma once

#include "kernels.hpp"
#include "trefoil/sdk/algebra.hpp"
#include "trefoil/sdk/launch.hpp"

namespace trefoil::coarse_dslash {

using sdk::Cx;

/// Aligned, so that a GPU moves it in one piece.
struct alignas(number_bytes) Number : Cx<float> {
  TREFOIL_INLINE Number& operator=(const Cx<float>& z) {  // NOLINT(bugprone-derived-method-shadowing-base-method)
    re = z.re;
    im = z.im;
    return *this;
  }
};

TREFOIL_INLINE Number* numbers(const Dense& dense, int vector, int source) {
  return dense.data + (std::size_t{1} * vector * dense.sources + source) * dense.stride + dense.offset;
}

/// The first word of a panel's column.
template <class Word>
TREFOIL_INLINE Word* column_words(const Matrices& a, int matrix, int panel, int column) {
  const std::size_t index = (std::size_t{1} * matrix * a.panels + panel) * a.columns + column;
  return reinterpret_cast<Word*>(a.entries) + index * a.panel_rows * (a.half ? 1 : 2);
}

TREFOIL_INLINE float& column_scale(const Matrices& a, int matrix, int column) {
  return a.scales[std::size_t{1} * matrix * a.columns + column];
}

/// An entry in half, before its column's scale.
template <class Words>
TREFOIL_INLINE auto unscaled(Words words) {
  return Cx<sdk::Simd<float, sdk::width<Words>>>{sdk::convert<float>(words << 16), sdk::convert<float>(words)};
}

TREFOIL_INLINE Cx<float> panel_entry(const Matrices& a, int matrix, int panel, int within, int column) {
  const float scale = column_scale(a, matrix, column);
  if (a.half) return scale * unscaled(column_words<std::int32_t>(a, matrix, panel, column)[within]);
  const float* words = column_words<float>(a, matrix, panel, column) + within;
  return {scale * words[0], scale * words[a.panel_rows]};
}

TREFOIL_INLINE Cx<float> entry(const Matrices& a, int matrix, int row, int column) {
  return panel_entry(a, matrix, row / a.panel_rows, row % a.panel_rows, column);
}

/// The input of a factor's term, for source 0; further sources follow `factor.in.stride` apart.
TREFOIL_INLINE const Number* input_of(const Factor& factor, int matrix, int term) {
  if (factor.table == nullptr) return numbers(factor.in, matrix, 0) + factor.column_of(term);
  const int vector = factor.table[2 * dimensions * std::size_t{1} * matrix + term];
  return vector >= 0 ? numbers(factor.in, vector, 0) : numbers(factor.ghosts, ~vector, 0);
}

}  // namespace trefoil::coarse_dslash
