// The clover term on a CPU. The arithmetic is that of clover.hpp, in an order that keeps several sums in flight.
#pragma once

#include "clover.hpp"
#include "pacing_cpu.hpp"

namespace trefoil::twisted_clover {

/// sum += (shift + block) x, a column at a time.
template <class R, int Bytes>
TREFOIL_NOINLINE void add_by_columns(Cx<R>* sum, const Block<R>& block, const Cx<R>& shift, const Cx<R>* x,
                                     Upcoming<Bytes> upcoming) {
  Cx<R> totals[6];
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) totals[i] = in_registers(entry(block, shift, i, i).add_times(sum[i], x[i]));
  TREFOIL_UNROLL
  for (int column = 0; column < 6; ++column) {
    sdk::keep_in_memory(block);
    upcoming.fetch(column, 6);
    TREFOIL_UNROLL
    for (int row = 0; row < 6; ++row) {
      if (row == column) continue;
      Entry<R> factor = entry(block, shift, row, column);
      factor.stored = in_registers(factor.stored);
      totals[row] = in_registers(factor.add_times(totals[row], x[column]));
    }
  }
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) sum[i] = in_registers(totals[i]);
}

/// Step I of `solve_block`.
template <int I, class R, int Bytes>
TREFOIL_NOINLINE void eliminate(const Block<R>& block, const Cx<R>& shift, sdk::Vec<R, 36>& __restrict__ upper,
                                Cx<R>* __restrict__ y, Upcoming<Bytes> upcoming) {
  upcoming.fetch(I, 6);
  const sdk::Vec<R, 6> row = factor_row(block, shift, upper, I);
  TREFOIL_UNROLL
  for (int j = I + 1; j < 6; ++j) upper[6 * I + j] = in_registers(row[j]);
  substitute_forward(row, I, y);
}

/// `substitute_back`, a column at a time.
template <class R>
TREFOIL_NOINLINE void substitute_by_columns(const sdk::Vec<R, 36>& upper, Cx<R>* __restrict__ y) {
  Cx<R> x[6];
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) x[i] = in_registers(y[i]);
  TREFOIL_UNROLL
  for (int j = 5; j > 0; --j) {
    TREFOIL_UNROLL
    for (int i = 4; i >= 0; --i) {
      if (i < j) x[i] = in_registers(subtract_product(x[i], upper[6 * i + j], x[j]));
    }
    y[j - 1] = in_registers(x[j - 1]);
  }
}

/// The two blocks of a packet.
template <class Format>
struct ChiralBlocks {
  using Real = typename Format::Real;
  using R = sdk::Simd<Real, sdk::lanes_for<Format>>;

  Blocks<Format> blocks;
  sdk::Site<sdk::lanes_for<Format>> site;

  /// sum += (shift + C) x on one chirality.
  TREFOIL_STAGE void add_product(Cx<R>* sum, int chirality, Cx<Real> shift, const Cx<R>* x) const {
    add_by_columns(sum, block(chirality), sdk::broadcast<R>(shift), x, upcoming(chirality));
  }

  /// y = (shift + C)^-1 y on both. They take turns at each row, so that one works while the other waits for its pivot.
  TREFOIL_STAGE void solve(std::array<Cx<R>*, 2> y, std::array<Cx<Real>, 2> shift) const {
    const Block<R>& first = block(0);
    const Block<R>& second = block(1);
    const Cx<R> shifts[2] = {sdk::broadcast<R>(shift[0]), sdk::broadcast<R>(shift[1])};
    sdk::Vec<R, 36> uppers[2];
    [&]<int... I>(std::integer_sequence<int, I...>) {
      ((eliminate<I>(first, shifts[0], uppers[0], y[0], upcoming(0)),
        eliminate<I>(second, shifts[1], uppers[1], y[1], upcoming(1))),
       ...);
    }
    (std::make_integer_sequence<int, 6>{});
    for (int chirality = 0; chirality < 2; ++chirality) substitute_by_columns(uppers[chirality], y[chirality]);
  }

  TREFOIL_INLINE decltype(auto) block(int chirality) const {
    return blocks.template borrow<sdk::Reuse::often>(site, chirality);
  }
  TREFOIL_INLINE auto upcoming(int chirality) const { return tile_after(blocks.tiles(chirality), site.index); }
};

}  // namespace trefoil::twisted_clover
