// What the importer has to say about the lines of its input. Equal remarks are said once, with all their lines.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace trefoil::cli::tmlqcd {

class Remarks {
 public:
  /// The line 0 stands for the whole file.
  void warn(int line, const std::string& message) { warnings_[message].insert(line); }
  void refuse(int line, const std::string& message) { refusals_[message].insert(line); }
  void leave_out(int line, const std::string& name, const std::string& reason) { left_out_[reason][name].insert(line); }

  /// Throws an InputError if anything was refused.
  void require_no_refusal() const;

  std::vector<std::string> warnings() const;

 private:
  using LinesOf = std::map<std::string, std::set<int>>;

  LinesOf warnings_, refusals_;
  std::map<std::string, LinesOf> left_out_;  ///< By reason.
};

}  // namespace trefoil::cli::tmlqcd
