// The keys that `schur` and `even_odd` share.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil::krylov {

inline SchurForm schur_form(const Config& config) {
  return {config.get<std::string>("parity") == "even" ? Parity::even : Parity::odd, config.get<bool>("symmetric")};
}

}  // namespace trefoil::krylov
