// The kernels that make the stored matrices. Each task is one matrix.
#include "access.hpp"
#include "team.hpp"
#include "trefoil/sdk/formats.hpp"
#if TREFOIL_GPU
#include "cholesky_qr_gpu.hpp"
#endif

namespace trefoil::coarse_dslash {
namespace {

/// A_(i, first + j) = B_ij, or (B^dagger)_ij, where source j of `from` is column j of B. With a `split`, B stands
/// between two gamma_5. In half, each column is scaled by its largest real or imaginary part.
struct StoreColumns {
  Matrices a;
  int first, columns;
  Dense from;
  Reading reading;

  TREFOIL_INLINE Cx<float> value(const Number* read, int row, int column) const {
    if (row >= a.rows) return {};
    const Number z =
        reading.adjoint ? Number{conj(read[row * from.stride + column])} : read[column * from.stride + row];
    return (row < reading.split) == (column < reading.split) ? Cx<float>(z) : -z;
  }

  /// As integers, magnitudes keep their order and NaN is the largest, so the scale carries a NaN on.
  TREFOIL_INLINE float largest(const Number* read, int column) const {
    int bits = sdk::bit_cast<int>(0x1p-60F);
    for (int row = 0; row < a.rows; ++row) {
      const Cx<float> z = value(read, row, column);
      bits = sdk::max(bits, sdk::max(sdk::bit_cast<int>(z.re) & 0x7fffffff, sdk::bit_cast<int>(z.im) & 0x7fffffff));
    }
    return sdk::bit_cast<float>(bits);
  }

  TREFOIL_INLINE void operator()(int matrix) const {
    constexpr float units = sdk::UnitHalf::steps * 0x1p16F;
    const Number* read = input_of({a, from, 0, 1, 0, 1, reading.table, reading.ghosts}, matrix, reading.face);
    float* const scales = &column_scale(a, matrix, first);
    Team::each(1, columns, [&](int, int column) { scales[column] = a.half ? largest(read, column) / units : 1; });
    for (int panel = 0; panel < a.panels; ++panel) {
      Team::each(columns, a.panel_rows, [&](int column, int row) {
        const Cx<float> z = value(read, panel * a.panel_rows + row, column);
        if (a.half) {
          const sdk::Vec<float, 1> bounded{{1 / (units * scales[column]) * z}};
          sdk::UnitHalf::encode(column_words<std::int32_t>(a, matrix, panel, first + column) + row, bounded);
        } else {
          float* words = column_words<float>(a, matrix, panel, first + column) + row;
          words[0] = z.re;
          words[a.panel_rows] = z.im;
        }
      });
    }
  }
};

/// to[source j] = A e_(first + j), with the columns counted through `kinds` consecutive matrices.
struct LoadColumns {
  Dense to;
  Matrices a;
  int first, kinds;

  TREFOIL_INLINE void operator()(int matrix) const {
    const int offset = first - matrix % kinds * a.columns;
    for (int panel = 0; panel < a.panels; ++panel) {
      const int top = panel * a.panel_rows;
      Team::each(to.sources, sdk::min(a.panel_rows, a.rows - top), [&](int source, int row) {
        const int column = offset + source;
        numbers(to, matrix, source)[top + row] =
            column >= 0 && column < a.columns ? panel_entry(a, matrix, panel, row, column) : Cx<float>{};
      });
    }
  }
};

/// Gram-Schmidt within one block and chirality: v_j -= sum_(k<j) v_k (v_k^dagger v_j), and then v_j /= |v_j|.
/// A vector that has lost most of its length is mostly rounding, and so gets a further pass.
struct Orthonormalise {
  using Team = WideTeam;

  Dense vectors;

  /// Takes `count` vectors from `u` on out of v.
  TREFOIL_INLINE void project(Number* v, const Number* u, int count) const {
    const int length = vectors.stride;
    const auto overlaps =
        Team::sums(count, length, [&](int k, int i) { return conj_product(Number(u[k * length + i]), Number(v[i])); });
    Team::each(1, length, [&](int, int i) {
      Cx<float> rest = Number(v[i]);
      for (int k = 0; k < (Team::most_sums == 1 ? 1 : count); ++k)
        rest = subtract_product(rest, overlaps[k], Number(u[k * length + i]));
      v[i] = Number{rest};
    });
  }

  TREFOIL_INLINE float normalise(Number* v) const {
    const auto square = [&](int i) { return conj_product(Number(v[i]), Number(v[i])); };
    const float length = sdk::square_root(Team::sum(vectors.stride, square).re);
    const float factor = length == 0 ? 0 : 1 / length;
    Team::each(1, vectors.stride, [&](int, int i) { v[i] = Number{factor * Number(v[i])}; });
    return length;
  }

  TREFOIL_INLINE void operator()(int task) const {
    constexpr int most_passes = 4;
    constexpr float safe_length = 0.5F;
#if TREFOIL_GPU
    if (CholeskyQr<Team::size>{numbers(vectors, task, 0), vectors.sources, vectors.stride}.run()) return;
#endif
    for (int j = 0; j < vectors.sources; ++j) {
      Number* v = numbers(vectors, task, j);
      normalise(v);
      for (int pass = 0; pass < most_passes; ++pass) {
        for (int first = 0; first < j; first += Team::most_sums) {
          project(v, numbers(vectors, task, first), sdk::min(int{Team::most_sums}, j - first));
        }
        if (normalise(v) > safe_length) break;
      }
    }
  }
};

/// D(x) += i twist gamma_5 - sum_f Y_f(x)
struct SubtractHops {
  Dense d;
  Matrices hops;
  float twist;
  int positive;

  TREFOIL_INLINE void operator()(int matrix) const {
    Team::each(hops.rows, hops.rows, [&](int column, int row) {
      Number& z = numbers(d, matrix, column)[row];
      Cx<float> sum = z;
      for (int k = column; k < hops.columns; k += hops.rows) sum = sum - entry(hops, matrix, row, k);
      if (row == column) sum.im += row < positive ? twist : -twist;
      z = sum;
    });
  }
};

}  // namespace

void store_columns(const Backend& backend, const Matrices& matrices, int first, int count, Dense from,
                   Reading reading) {
  for_each_task(backend, matrices.count, StoreColumns{matrices, first, count, from, reading});
}

void load_columns(const Backend& backend, Dense to, const Matrices& matrices, int first, int kinds) {
  for_each_task(backend, matrices.count, LoadColumns{to, matrices, first, kinds});
}

void orthonormalise_sources(const Backend& backend, Dense vectors, int count) {
  for_each_task<Orthonormalise::Team>(backend, count, Orthonormalise{vectors});
}

void subtract_hops(const Backend& backend, Dense d, const Matrices& hops, float twist, int positive) {
  for_each_task(backend, hops.count, SubtractHops{d, hops, twist, positive});
}

}  // namespace trefoil::coarse_dslash
