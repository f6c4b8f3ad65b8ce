#include "input_file.hpp"

#include <algorithm>
#include <sstream>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

/// In tmLQCD's spelling, or empty if it has no such block.
std::string block_kind(const std::string& word) {
  for (const char* kind : {"Monomial", "Integrator", "Operator", "Measurement", "ExternalInverter", "TuneMGParams",
                           "DDalphaAMG", "DeflationInit"}) {
    if (boost::to_lower_copy(std::string(kind)) == word) return kind;
  }
  return "";
}

bool is_key(const std::string& word) {
  return !word.empty() &&
         boost::to_lower_copy(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

}  // namespace

InputFile::InputFile(std::string_view source, Remarks& remarks) : remarks_(remarks) {
  if (const std::size_t zero = source.find('\0'); zero != std::string_view::npos) {
    throw InputError(text("byte {} of the input is zero; name a text file, in UTF-8 and not UTF-16", zero));
  }
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; source.starts_with(mark)) source.remove_prefix(mark.size());
  sections_.emplace_back(remarks, "", "", 0);
  for (int line = 1; !source.empty(); ++line) {
    const std::string_view words = source.substr(0, source.find_first_of("\r\n"));
    read_line(boost::trim_copy(std::string(words.substr(0, words.find('#')))), line);
    source.remove_prefix(words.size());
    if (!source.empty()) source.remove_prefix(source.starts_with("\r\n") ? 2 : 1);
  }
  require_no_open_block();
  remarks.require_no_refusal();
}

void InputFile::read_line(const std::string& words, int line) {
  if (words.empty()) return;
  if (std::ranges::any_of(words, [](unsigned char byte) { return byte > '~'; })) {
    return remarks_.refuse(line,
                           "a character outside a comment is not ASCII; look for a no-break space or a long dash");
  }
  if (const std::size_t equals = words.find('='); equals != std::string::npos) {
    const Section::Entry entry{boost::trim_copy(words.substr(0, equals)), boost::trim_copy(words.substr(equals + 1)),
                               line};
    if (is_key(entry.key) && !entry.value.empty()) return (in_block_ ? sections_.back() : global()).add(entry);
  }
  std::string head;
  std::string type;
  std::string more;
  std::istringstream(boost::to_lower_copy(words)) >> head >> type >> more;
  const std::string begun = head.starts_with("begin") ? block_kind(head.substr(5)) : "";
  const std::string ended = head.starts_with("end") ? block_kind(head.substr(3)) : "";
  if (!begun.empty() && more.empty()) {
    begin_block(begun, boost::to_upper_copy(type), line);
  } else if (!ended.empty() && type.empty()) {
    if (!in_block_ || sections_.back().kind() != ended) remarks_.refuse(line, text("End{0} has no Begin{0}", ended));
    in_block_ = false;
  } else {
    remarks_.refuse(line, text("expected KEY = VALUE, or the start or end of a block, got {}", excerpt(words)));
  }
}

void InputFile::begin_block(const std::string& kind, const std::string& type, int line) {
  constexpr std::size_t most_blocks = 200;
  if (sections_.size() > most_blocks)
    throw InputError(text("line {}", line), text("the limit is {} blocks", most_blocks));
  require_no_open_block();
  sections_.emplace_back(remarks_, kind, type, line);
  in_block_ = true;
}

void InputFile::require_no_open_block() {
  if (in_block_) sections_.back().refuse("", text("Begin{0} has no End{0}", sections_.back().kind()));
}

std::vector<Section*> InputFile::blocks(std::string_view kind) {
  std::vector<Section*> found;
  for (Section& section : sections_) {
    if (section.kind() == kind) found.push_back(&section);
  }
  return found;
}

}  // namespace trefoil::cli::tmlqcd
