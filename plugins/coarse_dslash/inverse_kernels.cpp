// The kernels that invert matrices: many small ones, or one large one block by block.
#include "access.hpp"
#include "team.hpp"

namespace trefoil::coarse_dslash {
namespace {

/// Gauss-Jordan elimination on columns, in place and with pivoting. Each task is one matrix.
struct Invert {
  using Team = WidestTeam;  // Its shared memory leaves an AMD card room for one team at a time.

  Dense inverses, matrices;

  /// Column j starts at a + j pitch. `out` notes the pivots until it gets the result.
  TREFOIL_INLINE void run(Number* out, Number* a, int pitch) const {
    const int n = matrices.stride;
    for (int k = 0; k < n; ++k) {
      const int best = pivot(a + k, pitch, k);
      const Cx<float> largest = a[best * pitch + k];
      const Cx<float> factor = conj_product(largest, largest).re == 0 ? Cx<float>{} : inverse(largest);
      Team::each(1, n, [&](int, int row) {
        const Cx<float> scaled = row == k ? factor : factor * Cx<float>(a[best * pitch + row]);
        a[best * pitch + row] = a[k * pitch + row];
        a[k * pitch + row] = scaled;
        if (row == k) out[k].re = static_cast<float>(best);
      });
      Team::each(n, n, [&](int column, int row) {
        Number& z = a[column * pitch + row];
        if (column != k && row != k) z = subtract_product(z, a[column * pitch + k], a[k * pitch + row]);
      });
      Team::each(1, n, [&](int, int column) {
        if (column != k) a[column * pitch + k] = -factor * Cx<float>(a[column * pitch + k]);
      });
    }
    Team::each(n, 1, [&](int column, int) {
      for (int k = n - 1; k >= 0; --k) {
        Number& other = a[column * pitch + static_cast<int>(out[k].re)];
        const Number held = other;
        other = a[column * pitch + k];
        a[column * pitch + k] = held;
      }
    });
    Team::each(n, n, [&](int column, int row) { out[column * n + row] = a[column * pitch + row]; });
  }

  /// The column from `first` on in which a row is largest.
  TREFOIL_INLINE int pivot(const Number* row, int pitch, int first) const {
    int best = first;
    float largest = 0;
    for (int column = first; column < matrices.stride; ++column) {
      const Number z = row[column * pitch];
      const float size = conj_product(z, z).re;
      best = size > largest ? column : best;
      largest = size > largest ? size : largest;
    }
    return best;
  }

  TREFOIL_INLINE void operator()(int task) const {
    const int n = matrices.stride;
    Number* const a = numbers(matrices, task, 0);
#if TREFOIL_GPU
    constexpr int pitch = 65;  // An odd one spreads a row over the banks.
    __shared__ Number staged[(pitch - 1) * pitch];
    if (n < pitch) {
      Team::each(n, n, [&](int column, int row) { staged[column * pitch + row] = a[column * n + row]; });
      return run(numbers(inverses, task, 0), staged, pitch);
    }
#endif
    run(numbers(inverses, task, 0), a, n);
  }
};

/// A square matrix of `count` by `count` blocks. A source of the Dense is a column, and a vector is a row of blocks.
struct Blocks {
  explicit Blocks(Dense matrix) : dense(matrix), size(matrix.stride), count(matrix.sources / matrix.stride) {}

  /// One block as the only vector.
  Dense alone(int i, int j) const { return {dense.data + (std::size_t{1} * i * count + j) * size * size, size, size}; }

  /// Its column c starts at c `size`.
  TREFOIL_INLINE Number* operator()(int i, int j) const { return numbers(dense, i, j * size); }

  Dense dense;
  int size, count;
};

/// A_ij = delta_ij
struct SetUnit {
  Blocks a;

  TREFOIL_INLINE void operator()(int task) const {
    const int i = task / a.count;
    const int j = task % a.count;
    Team::each(a.size, a.size, [&](int column, int row) {
      a(i, j)[column * a.size + row] = Cx<float>{i == j && row == column ? 1.0F : 0.0F, 0};
    });
  }
};

/// B_ij = (A_ji)^dagger
struct TakeAdjoint {
  Blocks b, a;

  TREFOIL_INLINE void operator()(int task) const {
    const int i = task / a.count;
    const int j = task % a.count;
    Team::each(a.size, a.size,
               [&](int column, int row) { b(i, j)[column * a.size + row] = conj(a(j, i)[row * a.size + column]); });
  }
};

/// Step k of Gauss-Jordan elimination on blocks, given B_kk = (A_kk)^-1:
///
///   B_kj = B_kk A_kj,   and then   B_ij = A_ij - A_ik B_kj,   B_ik = -A_ik B_kk,   for i and j other than k.
///
/// A task is a strip of columns of one block.
struct Eliminate {
  static constexpr int held = 4;  ///< The columns that share a load.
  static constexpr int groups = 2;

  Blocks b, a;
  int k;
  bool pivot_row;

  constexpr int strips() const { return (a.size - 1) / (groups * held) + 1; }

  TREFOIL_INLINE void operator()(int task) const {
    const int n = a.size;
    const int j = task / strips() % a.count;
    const int i = pivot_row ? k : task / strips() / a.count;
    if ((pivot_row ? j : i) == k) return;
    const Number* const left = pivot_row ? b(k, k) : a(i, k);
    const Number* const right = pivot_row ? a(k, j) : b(k, j);
    Team::each(groups, n, [&](int group, int row) {
      const int first = (task % strips() * groups + group) * held;
      Cx<float> sums[held] = {};
      for (int t = 0; t < n; ++t) {
        TREFOIL_UNROLL
        for (int c = 0; c < held; ++c)
          sums[c] = add_product(sums[c], Number(left[t * n + row]), Number(right[sdk::min(first + c, n - 1) * n + t]));
      }
      TREFOIL_UNROLL
      for (int c = 0; c < held; ++c) {
        const int place = (first + c) * n + row;
        if (first + c < n) b(i, j)[place] = pivot_row ? sums[c] : j == k ? -sums[c] : a(i, j)[place] - sums[c];
      }
    });
  }
};

}  // namespace

void invert(const Backend& backend, Dense inverses, Dense matrices, int count) {
  for_each_task<Invert::Team>(backend, count, Invert{inverses, matrices});
}

void set_unit_matrix(const Backend& backend, Dense matrix) {
  const Blocks a(matrix);
  for_each_task(backend, a.count * a.count, SetUnit{a});
}

void invert_by_blocks(const Backend& backend, Dense& matrix, Dense& adjoint) {
  const int count = Blocks(matrix).count;
  for (int k = 0; k < count; ++k) {
    Eliminate step{Blocks(adjoint), Blocks(matrix), k, true};
    invert(backend, step.b.alone(k, k), step.a.alone(k, k), 1);
    for_each_task(backend, count * step.strips(), step);
    step.pivot_row = false;
    for_each_task(backend, count * count * step.strips(), step);
    std::swap(matrix, adjoint);
  }
  for_each_task(backend, count * count, TakeAdjoint{Blocks(adjoint), Blocks(matrix)});
}

}  // namespace trefoil::coarse_dslash
