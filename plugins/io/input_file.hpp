// Reading headers, and refusing files.
#pragma once

#include <charconv>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::io {

/// Throws an InputError that names the file.
template <class... Arguments>
[[noreturn]] void refuse(const std::string& path, fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  throw InputError(path + ": " + format_arguments(pattern, fmt::make_format_args(arguments...)));
}

/// One rank's view of a file. Every failure is an InputError.
class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }

  /// Fewer bytes if the file ends first.
  std::string read(std::uint64_t offset, std::size_t bytes) const;

  /// Refuses the file as truncated unless it reaches `end`. `part` names what ends there.
  void require_reaches(std::uint64_t end, const std::string& part) const;

 private:
  std::string path_;
  std::uint64_t size_ = 0;
  mutable std::ifstream stream_;
};

/// Without white space and NULs at either end.
std::string_view trimmed(std::string_view words);

/// Header text that is safe to quote in a message.
std::string printable(std::string_view words, std::size_t length = 64);

/// Of ASCII letters, in any locale.
std::string upper_case(std::string_view words);

/// Empty unless all of `word` is one number.
template <class T, class... Base>
std::optional<T> parse_number(std::string_view word, Base... base) {
  if (word.starts_with('+')) word.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base...);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

/// With or without "0x" and leading zeros.
std::optional<std::uint32_t> parse_hex(std::string_view word);

}  // namespace trefoil::io
