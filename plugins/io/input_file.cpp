#include "input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace trefoil::io {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  if (std::filesystem::is_other(path_, error)) refuse(path_, "cannot read a pipe or a device; copy it into a file");
  size_ = std::filesystem::file_size(path_, error);
  if (error) refuse(path_, "cannot open: {}; check the path", error.message());
  stream_.open(path_, std::ios::binary);
  if (!stream_) refuse(path_, "cannot open: {}", std::strerror(errno));
}

std::string InputFile::read(std::uint64_t offset, std::size_t bytes) const {
  std::string contents(std::min<std::uint64_t>(bytes, size_ - std::min(offset, size_)), '\0');
  stream_.seekg(static_cast<std::streamoff>(offset));
  if (!stream_.read(contents.data(), std::ssize(contents))) refuse(path_, "cannot read: {}", std::strerror(errno));
  return contents;
}

void InputFile::require_reaches(std::uint64_t end, const std::string& part) const {
  if (size_ < end) {
    refuse(path_, "truncated: it has {} bytes, and {} ends at byte {}; fetch or write it again", size_, part, end);
  }
}

std::string_view trimmed(std::string_view words) {
  constexpr std::string_view blanks(" \t\r\n\0", 5);
  words.remove_prefix(std::min(words.find_first_not_of(blanks), words.size()));
  return words.substr(0, words.find_last_not_of(blanks) + 1);
}

std::string printable(std::string_view words, std::size_t length) {
  std::string shown(words.substr(0, length));
  for (char& letter : shown) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return shown;
}

std::string upper_case(std::string_view words) {
  std::string raised(words);
  for (char& letter : raised) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return raised;
}

std::optional<std::uint32_t> parse_hex(std::string_view word) {
  if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
  return parse_number<std::uint32_t>(word, 16);
}

}  // namespace trefoil::io
