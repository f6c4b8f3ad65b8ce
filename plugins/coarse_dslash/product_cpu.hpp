// The part of product.cpp that runs on CPUs. A panel is one vector register's worth of rows.
#pragma once

#include <vector>

#include "team.hpp"

namespace trefoil::coarse_dslash {
namespace {

inline constexpr int lanes = sdk::lanes<float>;
inline constexpr int most_sources = lanes == 16 ? 12 : 6;  // Their sums fill the registers.
using Reals = sdk::Simd<float, lanes>;

inline int best_panel_rows(int /*count*/, int /*rows*/) { return lanes; }

/// The inputs of one matrix, times their columns' scales, as [column][source]. Columns whose inputs are all zero are
/// left out: in a restriction of one face, that is most of them.
struct Inputs {
  std::vector<Cx<float>> values;
  std::vector<int> columns;
  int count = 0;

  void stage(const Factor& factor, int matrix) {
    const int sources = factor.in.sources;
    const auto most = static_cast<std::size_t>(factor.count) * factor.length;
    if (values.size() < most * sources) values.resize(most * sources);
    if (columns.size() < most) columns.resize(most);
    count = 0;
    for (int term = factor.first; term < factor.first + factor.count; ++term) {
      const Number* in = input_of(factor, matrix, term);
      const float* scales = &column_scale(factor.a, matrix, term * factor.length);
      for (int k = 0; k < factor.length; ++k) {
        std::uint64_t bits = 0;
        for (int s = 0; s < sources; ++s) {
          const Number& x = in[s * factor.in.stride + k];
          bits |= sdk::bit_cast<std::uint64_t>(x);
          values[count * sources + s] = factor.weight * scales[k] * x;
        }
        columns[count] = term * factor.length + k;
        count += bits != 0 ? 1 : 0;
      }
    }
  }
};

template <bool Half>
struct MatrixProduct {
  Product product;

  void operator()(int matrix) const {
    thread_local std::array<Inputs, 2> inputs;
    for (int n = 0; n < product.factor_count; ++n) inputs[n].stage(product.factors[n], matrix);
    for (int panel = 0; panel < product.factors[0].a.panels; ++panel)
      multiply_from<most_sources>(0, inputs, matrix, panel);
  }

  /// Takes the sources from `first` on, in groups of `Sources` and then in smaller ones.
  template <int Sources>
  void multiply_from(int first, const std::array<Inputs, 2>& inputs, int matrix, int panel) const {
    for (; first + Sources <= product.out.sources; first += Sources) multiply<Sources>(first, inputs, matrix, panel);
    if constexpr (Sources > 1) multiply_from<Sources == 6 ? 4 : Sources / 2>(first, inputs, matrix, panel);
  }

  template <int Sources>
  TREFOIL_NOINLINE void multiply(int first, const std::array<Inputs, 2>& inputs, int matrix, int panel) const {
    constexpr int chains = Sources <= 2 ? 2 : 1;  // Few sums would wait for each other.
    constexpr int ahead = 1024 / sizeof(Reals);
    Cx<Reals> sums[Sources][chains];
    TREFOIL_UNROLL
    for (int n = 0; n < Sources * chains; ++n) sums[n / chains][n % chains] = {Reals{}, Reals{}};
    for (int n = 0; n < product.factor_count; ++n) {
      const auto* words = reinterpret_cast<const Reals*>(column_words<float>(product.factors[n].a, matrix, panel, 0));
      const Cx<float>* x = inputs[n].values.data() + first;
      const int* columns = inputs[n].columns.data();
      for (int k = 0; k < inputs[n].count; ++k, x += product.out.sources) {
        const Reals* column = words + columns[k] * (Half ? 1 : 2);
        __builtin_prefetch(column + ahead);
        const Cx<Reals> a = Half ? unscaled(sdk::bit_cast<sdk::Int<lanes>>(*column)) : Cx<Reals>{column[0], column[1]};
        TREFOIL_UNROLL
        for (int s = 0; s < Sources; ++s) {
          sums[s][0] = sums[s][0] + sdk::broadcast<Reals>(x[s].re) * a;
          sums[s][chains - 1] = sums[s][chains - 1] + times_i(sdk::broadcast<Reals>(x[s].im) * a);
        }
      }
    }
    const int rows = std::min(lanes, product.factors[0].a.rows - panel * lanes);
    TREFOIL_UNROLL
    for (int s = 0; s < Sources; ++s) {
      store(numbers(product.out, matrix, first + s) + panel * lanes,
            chains == 1 ? sums[s][0] : sums[s][0] + sums[s][chains - 1], rows);
    }
  }

  TREFOIL_INLINE static void store(Number* out, const Cx<Reals> sum, int rows) {
    float interleaved[2 * lanes];
#pragma omp simd
    for (int row = 0; row < lanes; ++row) {
      interleaved[2 * row] = reinterpret_cast<const float*>(&sum.re)[row];
      interleaved[2 * row + 1] = reinterpret_cast<const float*>(&sum.im)[row];
    }
    void* const to = out;
    rows == lanes ? memcpy(to, interleaved, sizeof(interleaved)) : memcpy(to, interleaved, rows * number_bytes);
  }
};

template <bool Half>
void launch(const Backend& backend, const Product& product) {
  for_each_task(backend, product.factors[0].a.count, MatrixProduct<Half>{product});
}

}  // namespace
}  // namespace trefoil::coarse_dslash
