// The syntax of tmLQCD's input: lines of KEY = VALUE, blocks from BeginKIND TYPE to EndKIND, and comments after #.
#pragma once

#include <string_view>

#include "section.hpp"

namespace trefoil::cli::tmlqcd {

class InputFile {
 public:
  /// Throws an InputError with all faults of the syntax.
  InputFile(std::string_view source, Remarks& remarks);

  /// The keys outside all blocks.
  Section& global() { return sections_.front(); }

  /// Those of one kind, in the order of the file.
  std::vector<Section*> blocks(std::string_view kind);

  std::vector<Section>& sections() { return sections_; }

 private:
  void read_line(const std::string& words, int line);
  void begin_block(const std::string& kind, const std::string& type, int line);
  void require_no_open_block();

  Remarks& remarks_;
  std::vector<Section> sections_;
  bool in_block_ = false;
};

}  // namespace trefoil::cli::tmlqcd
