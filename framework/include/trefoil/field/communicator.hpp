// The processes that share a lattice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/core/types.hpp"

namespace trefoil {

/// One step of a shift: send to one rank, and receive as many bytes from another.
struct Message {
  int to;
  int from;
  const std::byte* send;
  std::byte* receive;
  std::size_t bytes;
};

/// Messages on their way.
class Transfer : public Component {
 public:
  virtual void wait() = 0;
};

/// A box within a four-dimensional array of records in a file. The first index is the fastest.
struct FileBox {
  std::uint64_t offset;  ///< Of the array, in bytes.
  std::size_t record_bytes;
  Coordinate whole;
  Coordinate origin;
  Coordinate extents;
};

/// Every call but the accessors is collective: all ranks make it, in the same order.
class Communicator : public Component {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// The rank among, and the number of, the processes on this machine.
  virtual int local_rank() const = 0;
  virtual int local_size() const = 0;

  /// Replaces each value by its sum over ranks; all ranks get the same bits.
  virtual void sum(std::span<double> values) = 0;

  /// Every rank's bytes, by rank.
  virtual std::vector<std::string> gather(const std::string& mine) = 0;

  /// The n-th message of a rank meets the n-th of its peers.
  virtual std::unique_ptr<Transfer> start(std::span<const Message> messages) = 0;

  /// Whether messages may lie in the device memory of the named backend.
  virtual bool reaches_memory_of(std::string_view backend) const = 0;

  /// Each rank moves its own box, packed in `data`. `write` needs a file that exists. A failure on any rank throws the
  /// same std::runtime_error on all.
  virtual void read(const std::string& path, const FileBox& box, std::span<std::byte> data) = 0;
  virtual void write(const std::string& path, const FileBox& box, std::span<const std::byte> data) = 0;

  /// While the result lives, `read`, and with `writes` also `write`, use one handle of the file. Opening it for each
  /// call would load a parallel file system's servers. All ranks drop the result together.
  virtual std::shared_ptr<const void> keep_open(const std::string& /*path*/, bool /*writes*/) { return nullptr; }

  /// Not collective. Creates a new file that all ranks are to write, spread over a parallel file system's servers.
  /// Returns false, and leaves it to the caller, if it cannot.
  virtual bool create_striped(const std::string& /*path*/) const { return false; }

  /// Not collective. After a failure that the other ranks may not share, prints `message` once and ends them all with
  /// `status`. Only a program's main function may call it; it returns if all ranks have called it.
  virtual void abandon(int status, const std::string& message) = 0;
};

/// The communicator of one process.
std::shared_ptr<Communicator> single_process();

/// Runs `work`, which makes no collective call. If it throws on any rank, all ranks throw the error of the lowest such
/// rank: an InputError if it was one, and otherwise a std::runtime_error.
void fail_together(Communicator& communicator, const std::function<void()>& work);

/// Throws an InputError on all ranks unless they pass equal values. It names the first difference within `what`, as
/// in "the job". The order of keys does not count.
void require_agreement(Communicator& communicator, const Json& mine, std::string_view what);

}  // namespace trefoil
