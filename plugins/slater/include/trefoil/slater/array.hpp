// Typed memory of a backend.
#pragma once

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "trefoil/field/backend.hpp"
#include "trefoil/field/buffer.hpp"

namespace trefoil::slater {

/// A handle, like the Buffer that it wraps. The host may touch the elements only through `write` and `read`.
template <class T>
class Array {
 public:
  Array(std::shared_ptr<Backend> backend, std::size_t size) : buffer_(std::move(backend), size * sizeof(T)) {}

  T* data() const { return buffer_.as<T>(); }
  std::size_t size() const { return buffer_.size() / sizeof(T); }

  std::span<T> span() const { return {data(), size()}; }

  void clear() const { buffer_.backend().fill_bytes(data(), 0, buffer_.size()); }

  /// These wait for the backend.
  void write(const std::vector<T>& values) const {
    if (values.size() > size()) throw std::length_error("more values than the array holds");
    buffer_.backend().copy_bytes(data(), values.data(), values.size() * sizeof(T));
  }
  std::vector<T> read() const { return read(0, size()); }
  std::vector<T> read(std::size_t first, std::size_t count) const {
    if (first + count > size()) throw std::length_error("more values than the array holds");
    std::vector<T> values(count);
    buffer_.backend().copy_bytes(values.data(), data() + first, count * sizeof(T));
    return values;
  }

 private:
  Buffer buffer_;
};

/// Constants that reach the backend when they are first used, so that a node's constructor may hold them.
template <class T>
class Table {
 public:
  Table(std::shared_ptr<Backend> backend, std::vector<T> values)
      : array_(std::move(backend), values.size()), unsent_(std::move(values)) {}

  int size() const { return static_cast<int>(array_.size()); }

  const T* data() const {
    if (!unsent_.empty()) array_.write(std::exchange(unsent_, {}));
    return array_.data();
  }

 private:
  Array<T> array_;
  mutable std::vector<T> unsent_;
};

}  // namespace trefoil::slater
