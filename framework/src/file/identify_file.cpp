// Every writer asks what it is about to replace, also one that loads no plugin. So the marks of a chain's files are
// looked for here, and a file that is too damaged for its reader may still show them.
#include <endian.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil {
namespace {

using FileKind = FileIdentity::Kind;

/// Every mark lies this close to the start of its file or record.
constexpr std::size_t marked_bytes = 4096;

/// Fewer if the file ends first.
std::string bytes_at(std::ifstream& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

bool has_mark(std::string_view bytes, std::string_view mark) { return bytes.find(mark) != std::string_view::npos; }

/// The hexadecimal digits that follow the mark.
std::string chain_after(std::string_view bytes, std::string_view mark) {
  if (!has_mark(bytes, mark)) return "";
  bytes.remove_prefix(bytes.find(mark) + mark.size());
  return std::string(bytes.substr(0, bytes.find_first_not_of("0123456789abcdef")));
}

FileIdentity gauge_identity(std::string chain, bool says_origin) {
  if (!chain.empty()) return {FileKind::configuration, std::move(chain)};
  return {says_origin ? FileKind::plain_field : FileKind::unknown_field};
}

/// openQCD's and DDalphaAMG's files have no mark but their size, which follows from the four extents that they start
/// with.
bool has_bare_links(std::string_view start, std::uint64_t size) {
  constexpr std::size_t header_bytes = 24;
  if (start.size() <= header_bytes) return false;
  double link_bytes = 576;
  std::array<std::uint32_t, 4> extents{};
  start.copy(reinterpret_cast<char*>(extents.data()), sizeof extents);
  for (const std::uint32_t extent : extents) {
    link_bytes *= le32toh(extent);
  }
  return link_bytes == static_cast<double>(size - header_bytes);
}

/// A record has a header of 144 bytes, with its length at byte 8 and its type at byte 16, and is padded to 8 bytes.
FileIdentity lime_identity(std::ifstream& file, std::uint64_t size) {
  constexpr std::size_t header_bytes = 144;
  constexpr int most_records = 100000;
  bool links = false;
  bool says_origin = false;
  std::string chain;
  std::uint64_t offset = 0;
  for (int record = 0; record < most_records; ++record) {
    const std::string header = bytes_at(file, offset, header_bytes);
    if (header.size() < header_bytes) break;
    std::uint64_t length = 0;
    for (const char byte : header.substr(8, 8)) length = length << 8U | static_cast<unsigned char>(byte);
    const std::string type = &header[16];
    offset += header_bytes;
    const auto start = [&] { return bytes_at(file, offset, std::min<std::uint64_t>(length, marked_bytes)); };
    if (type == "trefoil-archive" && has_mark(start(), R"("kind":"HMC checkpoint")")) {
      return {FileKind::checkpoint, chain};
    }
    if (type == "trefoil-provenance") chain = chain_after(start(), "<chain>");
    if (type == "ildg-data-lfn") says_origin = start().starts_with("lfn://trefoil/field");
    links = links || type == "ildg-binary-data";
    if (length > size) break;
    offset += (length + 7) / 8 * 8;
  }
  return links ? gauge_identity(chain, says_origin) : FileIdentity{};
}

}  // namespace

std::string FileIdentity::description() const {
  const char* noun = kind == Kind::history      ? "the history"
                     : kind == Kind::checkpoint ? "a checkpoint"
                                                : "a configuration";
  return text("{} of {}", noun, chain.empty() ? "a chain" : "the chain " + chain);
}

FileIdentity identify_file(const std::string& path) {
  std::error_code not_regular;
  const std::uint64_t size = std::filesystem::file_size(path, not_regular);
  if (not_regular) return {};
  std::ifstream file(path, std::ios::binary);
  const std::string start = bytes_at(file, 0, marked_bytes);
  if (start.starts_with("\x45\x67\x89\xab")) return lime_identity(file, size);
  if (start.starts_with(R"({"trajectory":)")) return {FileKind::history, chain_after(start, R"("chain":")")};
  if (has_bare_links(start, size)) return {FileKind::unknown_field};
  if (!start.starts_with("BEGIN_HEADER")) return {};
  return gauge_identity(chain_after(start, "\nTREFOIL_CHAIN = "),
                        has_mark(start, "\nCREATOR = Trefoil\n") && has_mark(start, "\nSEQUENCE_NUMBER"));
}

bool may_be_configuration(const std::string& path) { return identify_file(path).kind == FileKind::unknown_field; }

void require_no_chain_file(const std::string& path) {
  const FileIdentity identity = identify_file(path);
  if (!identity.belongs_to_chain()) return;
  throw InputError(
      text("writing {} would destroy {}; choose another name, or move that file away", path, identity.description()));
}

std::string numbered_name(const std::string& stem, int trajectory) { return text("{}.{:04}", stem, trajectory); }

}  // namespace trefoil
