#include "provenance.hpp"

#include "ildg.hpp"
#include "nersc.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {

std::optional<Provenance> read_provenance(const std::string& path) {
  try {
    const InputFile file(path);
    Provenance stated;
    if (is_lime(file)) stated = read_ildg_provenance(LimeFile(file));
    if (is_nersc(file)) stated = read_nersc_provenance(file);
    return stated == Provenance{} ? std::nullopt : std::optional(stated);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string to_header_text(std::string_view words) {
  constexpr std::string_view reserved = "&<>=";
  std::string stored;
  for (const char letter : words) {
    const auto code = static_cast<unsigned char>(letter);
    const bool continues_character = (code & 0xc0U) == 0x80U;  // in UTF-8
    if (stored.size() >= limits::nersc_header_bytes / 2 && !continues_character) return stored + "...";
    stored += code < ' ' || reserved.find(letter) != std::string_view::npos ? text("&#{};", code) : std::string{letter};
  }
  return stored;
}

std::string from_header_text(std::string_view stored) {
  std::string words;
  while (!stored.empty()) {
    const std::size_t end = stored.starts_with("&#") ? stored.substr(0, 5).find(';') : std::string_view::npos;
    const auto code = end == std::string_view::npos ? std::nullopt : parse_number<char>(stored.substr(2, end - 2));
    words += code.value_or(stored.front());
    stored.remove_prefix(code ? end + 1 : 1);
  }
  return words;
}

}  // namespace trefoil::io
