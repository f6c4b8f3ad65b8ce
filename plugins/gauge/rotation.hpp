// The pass that is a stout step, and a stage of the flow.
#pragma once

#include <optional>

#include "trefoil/service/flow.hpp"

namespace trefoil {

/// V = exp(X) U with X = weight Z(U) + keep X', where Z is that of service/flow.hpp.
struct Rotation {
  FlowAction action;
  double weight;
  double reach;  ///< X is a sum of Z at any links, whose weights have this sum of magnitudes.
  double keep = 0;
  std::optional<Field> earlier = std::nullopt;   ///< X', as a field of exponents.
  std::optional<Field> exponent = std::nullopt;  ///< It gets X, and may be `earlier`.
  bool two_rows = false;                         ///< Only another rotation reads V, so its third rows may be left out.
};

/// Its temporary memory is one border of the action's depth.
void rotate_links(const Field& v, const Field& u, const Rotation& rotation);

}  // namespace trefoil
