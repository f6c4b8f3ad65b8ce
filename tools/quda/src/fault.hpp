#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>

#include "quda.h"

namespace trefoil_quda {

using Json = nlohmann::ordered_json;

/// The host or its user asked for something that cannot be done. It ends the program with status 2, and any other
/// exception with status 1.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw BadInput(fmt::format(message, std::forward<Values>(values)...));
}

/// For a parameter of the host. `wanted` completes the sentence "it has to be ...".
inline void require(bool holds, const char* parameter, const char* wanted) {
  if (!holds) refuse("the value of {} is not supported; it has to be {}", parameter, wanted);
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("{} is NULL", name);
  return *pointer;
}

}  // namespace trefoil_quda

#define TREFOIL_REQUIRE_VALUE(param, field, value) ::trefoil_quda::require((param).field == (value), #field, #value)
