// From per-source state to the batches that operators and blas.hpp take.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "trefoil/field/field.hpp"

namespace trefoil::krylov {

/// The member or function `pick` of each item.
template <class Items, class Pick>
auto gather(const Items& items, const Pick& pick) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(pick, items.front()))>> picked;
  picked.reserve(items.size());
  for (const auto& item : items) picked.push_back(std::invoke(pick, item));
  return picked;
}

/// Turns one batch per basis vector into one basis per source, as `dots` and `combine` take them.
template <class T>
std::vector<T> interleave(const std::vector<std::vector<T>>& batches) {
  std::vector<T> bases;
  for (std::size_t source = 0; source < batches.front().size(); ++source) {
    for (const std::vector<T>& batch : batches) bases.push_back(batch[source]);
  }
  return bases;
}

/// a / b, and like a Coefficient zero if b is.
inline Complex ratio(Complex a, Complex b) { return b == 0.0 ? 0.0 : a / b; }

}  // namespace trefoil::krylov
