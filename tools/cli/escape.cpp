#include "escape.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>

#include "trefoil/core/json.hpp"

namespace trefoil::cli {
namespace {

using Replacements = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string replace_each(std::string_view words, Replacements replacements) {
  std::string result;
  while (!words.empty()) {
    const auto* found =
        std::ranges::find_if(replacements, [&](const auto& rule) { return words.starts_with(rule.first); });
    const bool replaced = found != replacements.end();
    result += replaced ? found->second : words.substr(0, 1);
    words.remove_prefix(replaced ? found->first.size() : 1);
  }
  return result;
}

}  // namespace

std::string printable(const std::string& words) {
  const std::string quoted = Json(words).dump(-1, ' ', false, Json::error_handler_t::replace);
  // XML forbids U+FFFE and U+FFFF, which JSON lets through.
  return replace_each(quoted.substr(1, quoted.size() - 2),
                      {{R"(\")", "\""}, {R"(\\)", "\\"}, {"\ufffe", R"(\ufffe)"}, {"\uffff", R"(\uffff)"}});
}

std::string xml_text(const std::string& words) {
  return replace_each(printable(words), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string dot_text(const std::string& words) {
  return replace_each(printable(words), {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"&", "&amp;"}});
}

}  // namespace trefoil::cli
