// Text for messages.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trefoil {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, compiled once into libtrefoil, so that a plugin neither links fmt nor compiles it.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

/// "1.5 GiB"
std::string format_bytes(double bytes);

/// "a, b or c"
std::string join(const std::vector<std::string>& words, std::string_view last_separator = " or ");

/// The position of the one of `known` that `word` is most likely a slip for, if any is close to it.
std::optional<std::size_t> nearest_word(std::string_view word, const std::vector<std::string>& known);

/// `did you mean "kappa"?` if there is a nearest word; otherwise a list of them all.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace trefoil
