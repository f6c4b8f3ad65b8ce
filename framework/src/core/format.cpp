#include "trefoil/core/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace trefoil {
namespace {

/// Insertions, deletions, changes and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  double count = bytes / 1024;
  for (; count >= 1024 && unit + 1 < units.size(); ++unit) count /= 1024;
  return text("{:.1f} {}", count, units[unit]);
}

std::string join(const std::vector<std::string>& words, std::string_view last_separator) {
  std::string joined;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) joined += i + 1 == words.size() ? last_separator : ", ";
    joined += words[i];
  }
  return joined;
}

std::optional<std::size_t> nearest_word(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t longest_compared = 64;
  word = word.substr(0, longest_compared);
  const auto distance = [&](const std::string& candidate) -> std::size_t {
    const bool contained = std::min(word.size(), candidate.size()) >= 3 &&
                           (candidate.find(word) != std::string::npos || word.find(candidate) != std::string::npos);
    const std::size_t edits = edit_distance(word, std::string_view(candidate).substr(0, longest_compared));
    return contained ? std::min<std::size_t>(edits, 2) : edits;
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || 2 * distance(*nearest) > std::max(word.size(), nearest->size())) return std::nullopt;
  return nearest - known.begin();
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none to choose from";
  const std::optional<std::size_t> nearest = nearest_word(word, known);
  return nearest ? text("did you mean \"{}\"?", known[*nearest]) : "use " + join(known);
}

}  // namespace trefoil
