// Only the first rank looks at a chain's folder, so that all ranks see the same.
#pragma once

#include <string>
#include <type_traits>

#include "trefoil/field/communicator.hpp"

namespace trefoil::hmc {

/// All ranks get what `work` throws, and the string or bool that it returns. Collective; `work` is not.
template <class Work>
auto on_first_rank(Communicator& communicator, const Work& work) {
  using Result = decltype(work());
  if constexpr (std::is_void_v<Result>) {
    fail_together(communicator, [&] {
      if (communicator.rank() == 0) work();
    });
  } else if constexpr (std::is_same_v<Result, bool>) {
    return !on_first_rank(communicator, [&] { return std::string(work() ? "yes" : ""); }).empty();
  } else {
    std::string result;
    on_first_rank(communicator, [&] { result = work(); });
    return std::string(communicator.gather(result).front());
  }
}

}  // namespace trefoil::hmc
