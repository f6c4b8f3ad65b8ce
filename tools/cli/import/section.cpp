#include "section.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <sstream>
#include <utility>

#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

template <class Number>
std::optional<Number> number_within(std::string_view word, Number least, Number most) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  Number number{};
  const char* last = std::to_address(word.end());
  const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, number);
  if (error != std::errc() || end != last || !(number >= least && number <= most)) return std::nullopt;
  return number;
}

}  // namespace

std::string excerpt(const std::string& words) {
  constexpr std::size_t longest = 60;
  return text("\"{}{}\"", words.substr(0, longest), words.size() > longest ? "..." : "");
}

void Section::add(const Entry& entry) {
  static const std::map<std::string, std::string> synonyms{{"bcanglet", "thetat"},
                                                           {"gaugefieldinfile", "gaugeconfiginputfile"}};
  std::string key = boost::to_lower_copy(entry.key);
  if (synonyms.contains(key)) key = synonyms.at(key);
  if (const auto earlier = entries_.find(key); earlier != entries_.end()) {
    const Entry& first = earlier->second;
    remarks_->warn(entry.line, text("{} = {} replaces {} = {} of line {}", entry.key, entry.value, first.key,
                                    first.value, first.line));
  }
  entries_.insert_or_assign(key, entry);
}

int Section::line_of(const std::string& key) const {
  return has(key) ? entries_.at(boost::to_lower_copy(key)).line : line_;
}

std::string Section::value(const std::string& key, const std::string& fallback) {
  if (!has(key)) {
    absent_.insert(key);
    return fallback;
  }
  Entry& entry = entries_.at(boost::to_lower_copy(key));
  entry.read = true;
  return entry.value;
}

void Section::refuse_value(const std::string& key, const std::string& expected) {
  if (has(key)) refuse(key, text("{}: expected {}, got {}", key, expected, excerpt(value(key, ""))));
}

double Section::number(const std::string& key, double fallback, double least, double most) {
  const std::string word = value(key, "");
  const std::optional<double> found = number_within(word, least, most);
  const bool has_comma = word.find(',') != std::string::npos;
  if (!found) refuse_value(key, has_comma ? "a decimal point" : text("a number from {} to {}", least, most));
  return found.value_or(fallback);
}

int Section::integer(const std::string& key, int fallback, int least, int most) {
  const std::optional<int> found = number_within(value(key, ""), least, most);
  if (!found) refuse_value(key, text("an integer from {} to {}", least, most));
  return found.value_or(fallback);
}

std::vector<int> Section::integers(const std::string& key, int least, int most, char separator) {
  std::string list = value(key, "");
  std::ranges::replace(list, separator, ' ');
  std::istringstream words(list);
  std::vector<int> numbers;
  for (std::string word; words >> word;) {
    const std::optional<int> found = number_within(word, least, most);
    if (!found) refuse_value(key, text("integers from {} to {}", least, most));
    numbers.push_back(found.value_or(least));
  }
  return numbers;
}

std::string Section::choice(const std::string& key, const std::string& fallback, const Words& choices) {
  std::string word = boost::to_lower_copy(value(key, fallback));
  if (std::ranges::count(choices, word) > 0) return word;
  refuse_value(key, join(choices));
  return fallback;
}

bool Section::flag(const std::string& key, bool fallback) {
  return choice(key, fallback ? "yes" : "no", {"yes", "no"}) == "yes";
}

std::string Section::name(const std::string& key, const std::string& fallback) {
  constexpr std::size_t longest = 500;
  std::string word = value(key, fallback);
  const bool plain =
      boost::to_lower_copy(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-+/") == std::string::npos;
  if (plain && word.size() <= longest) return word;
  refuse_value(key, text("a name of at most {} letters, digits and _ . - + /", longest));
  return fallback;
}

void Section::leave_out(const std::string& key, const std::string& reason) {
  const auto found = entries_.find(boost::to_lower_copy(key));
  if (found == entries_.end() || std::exchange(found->second.read, true)) return;
  remarks_->leave_out(found->second.line, key, reason);
}

void Section::leave_out_whole(const std::string& reason) {
  remarks_->leave_out(line_, boost::trim_copy(text("the block {} {}", kind_, type_)), reason);
  for (auto& entry : entries_) entry.second.read = true;
}

void Section::refuse_whole(const std::string& message) {
  refuse("", message);
  for (auto& entry : entries_) entry.second.read = true;
}

Words Section::unread_keys() const {
  Words keys;
  for (const auto& [key, entry] : entries_) {
    if (!entry.read) keys.push_back(boost::to_lower_copy(entry.key) == key ? entry.key : key);
  }
  return keys;
}

}  // namespace trefoil::cli::tmlqcd
