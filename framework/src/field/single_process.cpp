#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "trefoil/core/format.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil {
namespace {

/// Calls `move(position in the file, position in the box, bytes)` for each contiguous run of the box.
template <class Move>
void for_each_run(const FileBox& box, const Move& move) {
  Coordinate runs = box.extents;
  std::size_t run_bytes = box.record_bytes;
  for (int d = 0; d < dimensions; ++d) {
    run_bytes *= std::exchange(runs[d], 1);
    if (box.extents[d] != box.whole[d]) break;
  }
  for (std::int64_t run = 0; run < volume(runs); ++run) {
    Coordinate x = coordinate_at(run, runs);
    for (int d = 0; d < dimensions; ++d) x[d] += box.origin[d];
    move(static_cast<std::streamoff>(box.offset + lexicographic(x, box.whole) * box.record_bytes), run * run_bytes,
         static_cast<std::streamsize>(run_bytes));
  }
}

class Delivered final : public Transfer {
 public:
  void wait() override {}
};

class SingleProcess final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  void sum(std::span<double> /*values*/) override {}
  std::vector<std::string> gather(const std::string& mine) override { return {mine}; }
  bool reaches_memory_of(std::string_view /*backend*/) const override { return false; }
  void abandon(int /*status*/, const std::string& /*message*/) override {}

  std::unique_ptr<Transfer> start(std::span<const Message> messages) override {
    for (const Message& message : messages) std::memcpy(message.receive, message.send, message.bytes);
    return std::make_unique<Delivered>();
  }

  void read(const std::string& path, const FileBox& box, std::span<std::byte> data) override {
    std::ifstream file(path, std::ios::binary);
    for_each_run(box, [&](std::streamoff from, std::size_t to, std::streamsize bytes) {
      if (!file.seekg(from).read(reinterpret_cast<char*>(&data[to]), bytes)) {
        throw std::runtime_error(text("cannot read {}: {}", path, file.eof() ? "it ends early" : std::strerror(errno)));
      }
    });
  }

  void write(const std::string& path, const FileBox& box, std::span<const std::byte> data) override {
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    for_each_run(box, [&](std::streamoff to, std::size_t from, std::streamsize bytes) {
      if (!file.seekp(to).write(reinterpret_cast<const char*>(&data[from]), bytes).flush()) {
        throw std::runtime_error(text("cannot write {}: {}", path, std::strerror(errno)));
      }
    });
  }
};

}  // namespace

std::shared_ptr<Communicator> single_process() {
  static const auto stateless = std::make_shared<SingleProcess>();
  return stateless;
}

}  // namespace trefoil
