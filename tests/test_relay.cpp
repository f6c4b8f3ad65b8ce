// The pipeline between pageable memory and a GPU, with a stand-in for the device.
#include <cstring>
#include <deque>
#include <numeric>

#include "../backends/gpu/relay.hpp"
#include "support.hpp"

namespace trefoil::test {
namespace {

/// Copies in order, and either at once or as late as a device may.
class StandInRelay final : public Relay {
 public:
  StandInRelay(MemoryPool& pinned, int threads, bool late) : Relay(pinned, threads), late_(late) {}

  bool idle() const { return queue_.empty(); }

 private:
  struct Copy {
    int slot;
    std::span<const std::byte> from;
    std::byte* to;
  };

  void start(int slot, std::byte* to, const std::byte* from, std::size_t bytes) override {
    queue_.push_back({slot, {from, bytes}, to});
    if (!late_) copy_oldest();
  }

  /// A late device does one copy for every few questions.
  bool has_ended(int slot) override {
    if (++questions_ % 5 == 0 && !idle()) copy_oldest();
    return std::ranges::count(queue_, slot, &Copy::slot) == 0;
  }

  void copy_oldest() {
    std::memcpy(queue_.front().to, queue_.front().from.data(), queue_.front().from.size());
    queue_.pop_front();
  }

  int questions_ = 0;
  bool late_;
  std::deque<Copy> queue_;
};

TEST_SUITE_BEGIN("memory");

TEST_CASE("a relay moves each byte to the device and back, however late the device is") {
  MemoryPool pinned(MemoryPool::host_allocator());
  for (const std::size_t words : {3, 1 << 18, 9'000'001}) {
    std::vector<std::uint64_t> sent(words);
    std::iota(sent.begin(), sent.end(), words);
    for (const auto& [threads, late] : {std::pair{1, true}, {2, false}, {6, false}, {6, true}}) {
      StandInRelay relay(pinned, threads, late);
      std::vector<std::uint64_t> device(words);
      std::vector<std::uint64_t> back(words);
      const auto bytes = [](std::vector<std::uint64_t>& array) { return reinterpret_cast<std::byte*>(array.data()); };
      relay.upload(bytes(device), bytes(sent), 8 * words);
      CHECK((relay.idle() && device == sent));
      relay.download(bytes(back), bytes(device), 8 * words);
      CHECK((relay.idle() && back == sent));
    }
  }
  CHECK(pinned.in_use() == 0);
}

TEST_CASE("a relay keeps to an array that begins and ends anywhere in a cache line") {
  MemoryPool pinned(MemoryPool::host_allocator());
  StandInRelay relay(pinned, 1, false);
  std::vector<std::byte> device(300);
  std::ranges::generate(device, [n = 0]() mutable { return static_cast<std::byte>(1 + n++ % 251); });
  for (std::size_t first = 0; first < 64; ++first) {
    for (const std::size_t bytes : {1, 63, 64, 200}) {
      std::vector<std::byte> host(device.size());
      std::vector<std::byte> expected = host;
      std::memcpy(&expected[first], device.data(), bytes);
      relay.download(&host[first], device.data(), bytes);
      CHECK(host == expected);
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
