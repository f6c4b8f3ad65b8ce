// Stands in for a GPU-aware MPI: it takes device pointers, and does its own copying round another communicator.
#pragma once

#include "trefoil/field/backend.hpp"

namespace trefoil::test {

class ReachingCommunicator final : public Communicator {
 public:
  ReachingCommunicator(std::shared_ptr<Communicator> inner, std::shared_ptr<Backend> copier)
      : inner_(std::move(inner)), copier_(std::move(copier)) {}

  bool reaches_memory_of(std::string_view /*backend*/) const override { return true; }

  std::unique_ptr<Transfer> start(std::span<const Message> messages) override {
    for (const Message& message : messages) {
      std::vector<std::byte> sent(message.bytes);
      std::vector<std::byte> received(message.bytes);
      copier_->copy_bytes(sent.data(), message.send, message.bytes);
      const Message on_host{message.to, message.from, sent.data(), received.data(), message.bytes};
      inner_->start({&on_host, 1})->wait();
      copier_->copy_bytes(message.receive, received.data(), message.bytes);
    }
    ++transfers;
    return inner_->start({});
  }

  int rank() const override { return inner_->rank(); }
  int size() const override { return inner_->size(); }
  int local_rank() const override { return inner_->local_rank(); }
  int local_size() const override { return inner_->local_size(); }
  void sum(std::span<double> values) override { inner_->sum(values); }
  std::vector<std::string> gather(const std::string& mine) override { return inner_->gather(mine); }
  void abandon(int status, const std::string& message) override { inner_->abandon(status, message); }
  void read(const std::string& path, const FileBox& box, std::span<std::byte> data) override {
    inner_->read(path, box, data);
  }
  void write(const std::string& path, const FileBox& box, std::span<const std::byte> data) override {
    inner_->write(path, box, data);
  }

  int transfers = 0;

 private:
  std::shared_ptr<Communicator> inner_;
  std::shared_ptr<Backend> copier_;
};

}  // namespace trefoil::test
