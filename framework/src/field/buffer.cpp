#include "trefoil/field/buffer.hpp"

#include <cstdlib>
#include <string_view>

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

bool poisons(const Backend& backend) {
  static const bool asked = [] {
    const char* value = std::getenv("TREFOIL_POISON");
    return value != nullptr && std::string_view(value) == "1";
  }();
  return asked || backend.poison_buffers;
}

}  // namespace

struct Buffer::Block {
  Block(std::shared_ptr<Backend> owner, std::size_t size, Memory kind)
      : backend(std::move(owner)), bytes(size), memory(kind) {
    backend->pool(memory).declared_ += bytes;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    backend->pool(memory).declared_ -= bytes;
    if (data != nullptr) backend->pool(memory).give_back(data, bytes);
  }

  std::shared_ptr<Backend> backend;
  std::size_t bytes;
  Memory memory;
  std::byte* data = nullptr;
};

Buffer::Buffer(std::shared_ptr<Backend> backend, std::size_t bytes, Memory memory)
    : block_(std::make_shared<Block>(std::move(backend), bytes, memory)) {}

std::byte* Buffer::data() const {
  if (size() == 0) return nullptr;
  if (block_->data == nullptr) {
    block_->data = backend().pool(block_->memory).take(size());
    if (poisons(backend()) && block_->memory == Memory::device) backend().fill_bytes(block_->data, 0xff, size());
  }
  return block_->data;
}

std::size_t Buffer::size() const { return block_ ? block_->bytes : 0; }

Backend& Buffer::backend() const { return *block_->backend; }

Buffer Buffer::beside(std::size_t bytes, Memory memory) const { return {block_->backend, bytes, memory}; }

}  // namespace trefoil
