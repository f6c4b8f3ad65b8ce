#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "trefoil/field/communicator.hpp"

namespace trefoil::io {

/// Every rank's value, by rank. Collective.
template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> from_all_ranks(Communicator& communicator, const T& mine) {
  std::vector<T> values;
  for (const std::string& bytes : communicator.gather({reinterpret_cast<const char*>(&mine), sizeof mine})) {
    std::memcpy(&values.emplace_back(), bytes.data(), sizeof mine);
  }
  return values;
}

/// What `find` returns on the first rank, which alone calls it. Collective, and all ranks share its failure.
template <class Find>
auto from_first_rank(Communicator& communicator, const Find& find) {
  struct {
    decltype(find()) value{};
  } found;
  fail_together(communicator, [&] {
    if (communicator.rank() == 0) found.value = find();
  });
  return from_all_ranks(communicator, found).front().value;
}

}  // namespace trefoil::io
