// A place where fields live and kernels run. Algorithms use it through blas.hpp and field_access.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/memory_pool.hpp"
#include "trefoil/field/random.hpp"
#include "trefoil/field/scalars.hpp"
#include "trefoil/field/transport.hpp"

namespace trefoil {

/// The kernels behind the functions of the same names in blas.hpp. Arguments are checked, and sums are this rank's.
class BlasKernels : public Component {
 public:
  virtual void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const = 0;
  virtual Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const = 0;
  virtual void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b) const = 0;
  /// By default, one step after the other.
  virtual void take_deferred_steps(Fields r, std::span<const double> beta, Fields p, std::span<const double> alpha,
                                   Fields x) const;
  virtual Scalars norm2(Fields x) const = 0;
  virtual Scalars dot(Fields x, Fields y) const = 0;
  virtual Scalars dot_by_time(const Field& x, const Field& y) const = 0;
  /// As `dot`, for a `y` in which each field is repeated for its whole basis.
  virtual Scalars dots(Fields basis, Fields y) const = 0;
  virtual Scalars combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y) const = 0;
  /// sum over sites of |r|^2 / |x|^2
  virtual Scalars site_ratios(const Field& r, const Field& x) const = 0;
  virtual void keep_blocks(Fields x, const Coordinate& block, Parity colour) const = 0;
};

/// The kernels that know the layout of a field; see field_access.hpp.
class LayoutKernels : public Component {
 public:
  virtual std::size_t part_bytes(int sites, int components, Precision precision) const = 0;
  virtual void upload(const Field& field, std::span<const Complex> values, std::int64_t first_site) const = 0;
  virtual void download(const Field& field, std::span<Complex> values, std::int64_t first_site) const = 0;
  virtual void copy_box(const Field& to, const Coordinate& to_origin, const Field& from, const Coordinate& from_origin,
                        const Coordinate& extents) const = 0;
  virtual void fill_gaussian(const Field& field, const RandomStream& stream) const = 0;
};

/// Adds up the time that a backend works between each `start` and its `stop`. Neither call waits, and pairs may nest.
class QueueClock : public Component {
 public:
  virtual void start() = 0;
  virtual void stop() noexcept = 0;

  /// Waits for the work up to the last `stop`.
  virtual double seconds() = 0;
};

/// The clock of a backend that finishes each call before it returns.
std::unique_ptr<QueueClock> wall_clock();

/// What a rank has asked of the network. A lone one counts its sums too, and the halos that it is forced to make.
struct Traffic {
  std::uint64_t halo_exchanges = 0;
  std::uint64_t halo_bytes = 0;  ///< Sent.
  std::uint64_t sums = 0;        ///< Of Scalars.

  /// What was added after `earlier`, as in a report.
  Json since(const Traffic& earlier) const;
};

/// Calls are queued, and run in order; only those that return host data wait. One thread uses a backend at a time.
/// The defaults suit a backend that works in host memory and finishes each call before it returns.
class Backend : public Component {
 public:
  explicit Backend(MemoryPool::Allocator device = MemoryPool::host_allocator(),
                   MemoryPool::Allocator staging = MemoryPool::host_allocator())
      : device_(device), staging_(staging) {}

  /// As in `--backend`.
  virtual std::string name() const = 0;
  /// The hardware, for people.
  virtual std::string description() const = 0;

  virtual const BlasKernels& blas() const = 0;
  virtual const LayoutKernels& layout() const = 0;

  MemoryPool& pool(Memory memory = Memory::device) { return memory == Memory::device ? device_ : staging_; }
  virtual bool uses_host_memory() const { return true; }
  /// What can still be allocated. Ranks on one machine share it if their memories have the same name.
  virtual std::size_t free_memory() const { return available_host_memory(); }
  virtual std::string memory_name() const { return "host"; }

  /// Copies between any two of host and device memory, and waits.
  virtual void copy_bytes(void* to, const void* from, std::size_t bytes);
  /// A queued copy within device memory.
  virtual void queue_copy(void* to, const void* from, std::size_t bytes) { copy_bytes(to, from, bytes); }
  virtual void fill_bytes(void* to, unsigned char value, std::size_t bytes);
  virtual void synchronize() {}

  /// Queues copies of small buffers of complex numbers, one after the other, into staging memory. `await_delivery`
  /// takes the result, and waits for these copies but for no later work.
  virtual std::uint64_t deliver(std::byte* to, std::span<const Buffer> from);
  virtual void await_delivery(std::uint64_t /*ticket*/) {}

  /// The threads that a kernel on the host may use.
  virtual int host_threads() const { return 1; }

  /// The vendor's handle of the queue, for launching kernels.
  virtual void* native_queue() const { return nullptr; }

  /// A side queue moves halos while the main one computes. `fork` makes it wait for what the main queue now holds,
  /// `join` does the reverse, and `side_wait` blocks the host until it is empty.
  virtual void side_fork() {}
  virtual void side_copy(void* to, const void* from, std::size_t bytes) { copy_bytes(to, from, bytes); }
  virtual void side_wait() {}
  virtual void side_join() {}
  virtual void* native_side_queue() const { return nullptr; }

  /// Null unless the backend has a transport, and it connects these ranks.
  Transport* transport_among(const Communicator& ranks) const {
    return transport_ && &transport_->communicator() == &ranks ? transport_.get() : nullptr;
  }
  void use_transport(std::shared_ptr<Transport> transport) { transport_ = std::move(transport); }

  /// The backend has to outlive it.
  virtual std::unique_ptr<QueueClock> make_clock() { return wall_clock(); }

  /// For ProfileRange.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}

  /// Runs the usual measure of memory bandwidth on this kind of hardware; in bytes per second.
  virtual double measure_bandwidth() = 0;

  Traffic traffic;

  /// Fills each new buffer with NaN, which exposes reads of memory that nothing wrote.
  bool poison_buffers = false;

  /// Keeps to the kernels that every vendor compiles, where one has a faster twin of its own.
  bool portable_kernels = false;

 private:
  MemoryPool device_;
  MemoryPool staging_;
  std::shared_ptr<Transport> transport_;
};

}  // namespace trefoil
