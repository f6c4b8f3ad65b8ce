// The keys of one block of an input file, or those outside all blocks.
#pragma once

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "remarks.hpp"

namespace trefoil::cli::tmlqcd {

using Words = std::vector<std::string>;

/// Quotes the start of a text.
std::string excerpt(const std::string& words);

inline constexpr int largest_count = 1000000000;

/// Letter case does not count in keys. A section notes which keys were read, so that the others can be named.
class Section {
 public:
  struct Entry {
    std::string key, value;
    int line;
    bool read = false;
  };

  /// "BeginMonomial DET" has the kind "Monomial" and the type "DET".
  Section(Remarks& remarks, std::string kind, std::string type, int line)
      : remarks_(&remarks), kind_(std::move(kind)), type_(std::move(type)), line_(line) {}

  const std::string& kind() const { return kind_; }
  const std::string& type() const { return type_; }
  int line() const { return line_; }

  /// Of two equal keys the last counts, as in tmLQCD.
  void add(const Entry& entry);

  bool has(const std::string& key) const { return entries_.contains(boost::to_lower_copy(key)); }

  /// Whether the key has this value, given in lower case. That does not count as reading it.
  bool is(const std::string& key, const std::string& word) const {
    return has(key) && boost::to_lower_copy(entries_.at(boost::to_lower_copy(key)).value) == word;
  }

  /// That of the block, if the key is absent.
  int line_of(const std::string& key) const;

  // These give the fallback if the key is absent, and also after they have refused its value.
  std::string value(const std::string& key, const std::string& fallback);
  double number(const std::string& key, double fallback, double least = -1e6, double most = 1e6);
  int integer(const std::string& key, int fallback, int least = 0, int most = largest_count);
  std::vector<int> integers(const std::string& key, int least, int most, char separator = ',');
  std::string choice(const std::string& key, const std::string& fallback, const Words& choices);  ///< In lower case.
  bool flag(const std::string& key, bool fallback);
  std::string name(const std::string& key, const std::string& fallback);  ///< Of a file or a monomial.

  /// The empty key stands for the block.
  void warn(const std::string& key, const std::string& message) { remarks_->warn(line_of(key), message); }
  void refuse(const std::string& key, const std::string& message) { remarks_->refuse(line_of(key), message); }

  /// Does nothing if the key is absent or was read.
  void leave_out(const std::string& key, const std::string& reason);

  /// The block, with all its keys.
  void leave_out_whole(const std::string& reason);
  void refuse_whole(const std::string& message);

  /// As they are written.
  Words unread_keys() const;

  /// The keys that were asked for in vain.
  Words absent_keys() const { return {absent_.begin(), absent_.end()}; }

 private:
  void refuse_value(const std::string& key, const std::string& expected);

  Remarks* remarks_;
  std::string kind_, type_;
  int line_;
  std::map<std::string, Entry> entries_;  ///< By the key in lower case.
  std::set<std::string> absent_;
};

}  // namespace trefoil::cli::tmlqcd
