// The part of product.cpp that runs on CPUs. A panel is one vector register's worth of rows.
#pragma once

#include <vector>

#include "product.hpp"
#include "team.hpp"

namespace trefoil::coarse_dslash {
namespace {

inline constexpr int lanes = sdk::lanes<float>;
inline constexpr int most_sources = lanes == 16 ? 12 : 6;  // Their sums fill the registers.
using Reals = sdk::Simd<float, lanes>;

inline int best_panel_rows(int /*rows*/) { return lanes; }

/// The inputs of one matrix, times their columns' scales, as [source][column]. `columns` leaves out those whose inputs
/// are all zero: in a restriction of one face, that is most of them.
struct Inputs {
  std::vector<Cx<float>> values;
  std::vector<int> used, columns;
  int pitch = 0;
  int count = 0;
  int first_source = 0, end_source = 0;

  /// Takes only so many sources from `from` on, since every thread keeps this memory.
  void stage(const Factor& factor, int matrix, int from) {
    constexpr int most_staged = 96;
    constexpr int line = 64 / number_bytes;
    const int sources = std::min(most_staged, factor.in.sources - from);
    first_source = from;
    end_source = from + sources;
    pitch = (divide_up(factor.a.columns, line) | 1) * line;  // An odd number of lines spreads them over the cache.
    if (std::ssize(values) < pitch * sources) values.resize(pitch * sources);
    if (std::ssize(columns) < pitch) columns.resize(pitch);
    count = 0;
    for (int term = factor.first; term < factor.first + factor.count; ++term) {
      const int first = factor.column_of(term);
      used.assign(factor.length, 0);
      for (int s = 0; s < sources; ++s) {
        const Number* in = input_of(factor, matrix, term) + (from + s) * factor.in.stride;
        for (int k = 0; k < factor.length; k += line) __builtin_prefetch(in + factor.in.stride + k);
        scale(&values[s * pitch + first], in, &column_scale(factor.a, matrix, first), factor.weight, factor.length);
      }
      int listed = count;
      for (int k = 0; const int bits : used) {
        columns[listed] = first + k++;
        listed += bits;
      }
      count = listed;
    }
  }

  void scale(Cx<float>* out, const Number* in, const float* scales, float weight, int length) {
    int* const bits = used.data();
#pragma omp simd
    for (int k = 0; k < length; ++k) {
      const float re = in[k].re;
      const float im = in[k].im;
      bits[k] |= (re != 0 ? 1 : 0) | (im != 0 ? 1 : 0);
      out[k].re = weight * scales[k] * re;
      out[k].im = weight * scales[k] * im;
    }
  }
};

template <bool Half>
struct MatrixProduct {
  Product product;

  void operator()(int task) const {
    const int matrix = product.factors[0].selected[task];
    thread_local std::array<Inputs, 2> inputs;
    for (int first = 0; first < product.out.sources; first = inputs[0].end_source) {
      for (int n = 0; n < product.factor_count; ++n) inputs[n].stage(product.factors[n], matrix, first);
      for (int panel = 0; panel < product.factors[0].a.panels; ++panel)
        multiply_from<most_sources>(first, inputs, matrix, panel);
    }
    for (int source = 0; product.steps() && source < product.out.sources; ++source) {
      const Number* sums = numbers(product.out, matrix, source);
      Team::each(1, product.factors[0].a.rows, [&](int, int row) { product.store(matrix, source, row, sums[row]); });
    }
  }

  /// Takes the sources from `first` on, in groups of `Sources` and then in smaller ones.
  template <int Sources>
  void multiply_from(int first, const std::array<Inputs, 2>& inputs, int matrix, int panel) const {
    const auto left = [&] { return inputs[0].end_source - first; };
    for (; left() >= Sources && !(Sources == 6 && left() == 8); first += Sources) {  // 4 + 4 is faster than 6 + 2.
      multiply<Sources>(first, inputs, matrix, panel);
    }
    constexpr int fewer = Sources % 3 == 0 ? Sources / 3 * 2 : Sources / 2;
    if constexpr (Sources > 1) multiply_from<fewer>(first, inputs, matrix, panel);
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
      const std::ptrdiff_t pitch = inputs[n].pitch;
      const Cx<float>* values = inputs[n].values.data() + (first - inputs[n].first_source) * pitch;
      const int* columns = inputs[n].columns.data();
      for (int k = 0; k < inputs[n].count; ++k) {
        const Cx<float>* x = values + columns[k];
        const Reals* column = words + columns[k] * (Half ? 1 : 2);
        __builtin_prefetch(column + ahead);
        const Cx<Reals> a = Half ? unscaled(sdk::bit_cast<sdk::Int<lanes>>(*column)) : Cx<Reals>{column[0], column[1]};
        TREFOIL_UNROLL
        for (int s = 0; s < Sources; ++s) {
          sums[s][0] = sums[s][0] + sdk::broadcast<Reals>(x[s * pitch].re) * a;
          sums[s][chains - 1] = sums[s][chains - 1] + times_i(sdk::broadcast<Reals>(x[s * pitch].im) * a);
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
  for_each_task(backend, product.factors[0].selected.count, MatrixProduct<Half>{product});
}

}  // namespace
}  // namespace trefoil::coarse_dslash
