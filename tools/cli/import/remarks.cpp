#include "remarks.hpp"

#include <algorithm>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

/// "lines 3, 5 and 9"
std::string lines_in_words(const std::set<int>& lines) {
  std::vector<std::string> numbers;
  for (const int line : lines) {
    if (line > 0) numbers.push_back(std::to_string(line));
  }
  if (numbers.empty()) return "";
  return (numbers.size() == 1 ? "line " : "lines ") + join(numbers, " and ");
}

std::vector<Fault> by_first_line(const std::map<std::string, std::set<int>>& remarks) {
  std::multimap<int, Fault> sorted;
  for (const auto& [message, lines] : remarks) sorted.emplace(*lines.begin(), Fault{lines_in_words(lines), message});
  std::vector<Fault> faults;
  faults.reserve(sorted.size());
  for (const auto& entry : sorted) faults.push_back(entry.second);
  return faults;
}

}  // namespace

void Remarks::require_no_refusal() const {
  constexpr std::size_t most_shown = 20;
  if (refusals_.empty()) return;
  std::vector<Fault> faults = by_first_line(refusals_);
  if (faults.size() > most_shown + 1) {
    faults[most_shown] = {"", text("and {} more faults", faults.size() - most_shown)};
    faults.resize(most_shown + 1);
  }
  throw InputError(faults);
}

std::vector<std::string> Remarks::warnings() const {
  std::vector<std::string> sentences;
  for (const auto& [reason, names] : left_out_) {
    std::vector<std::string> items;
    for (const auto& [lines, name] : by_first_line(names)) items.push_back(text("{} ({})", name, lines));
    sentences.push_back(text("left out, since {}: {}", reason, join(items, ", ")));
  }
  for (const auto& [lines, message] : by_first_line(warnings_)) {
    sentences.push_back(lines.empty() ? message : text("{}: {}", lines, message));
  }
  return sentences;
}

}  // namespace trefoil::cli::tmlqcd
