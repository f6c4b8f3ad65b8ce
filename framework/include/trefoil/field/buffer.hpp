// Raw memory of a backend.
#pragma once

#include <cstddef>
#include <memory>

namespace trefoil {

class Backend;

enum class Memory {
  device,  ///< What the backend's kernels read.
  staging  ///< Host memory that the device can copy to and from asynchronously.
};

/// A handle: copies share the memory. The memory is taken from the backend's pool when it is first used, so a graph can
/// be built, and its needs added up, on a machine that could not run it. Its first contents are undefined.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<Backend> backend, std::size_t bytes, Memory memory = Memory::device);

  /// Null for a default-constructed or empty buffer.
  std::byte* data() const;
  std::size_t size() const;
  Backend& backend() const;

  /// A new buffer of the same backend.
  Buffer beside(std::size_t bytes, Memory memory) const;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  /// Whether both are handles of the same memory.
  bool operator==(const Buffer&) const = default;

 private:
  struct Block;
  std::shared_ptr<Block> block_;
};

}  // namespace trefoil
