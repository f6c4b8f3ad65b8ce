// The keys that `schur` and `even_odd` share.
#pragma once

#include "trefoil/config.hpp"
#include "trefoil/operator.hpp"

namespace trefoil {

inline SchurForm schur_form(const Config& config) {
  return {config.get<std::string>("parity") == "even" ? Parity::even : Parity::odd, config.get<bool>("symmetric")};
}

}  // namespace trefoil
