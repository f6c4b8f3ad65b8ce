// Lets `trefoil check --grid` build the graph of a parallel run in one process.
#pragma once

#include <stdexcept>

#include "trefoil/field/communicator.hpp"

namespace trefoil::cli {

/// Poses as the first of `ranks` ranks that all agree with it. It moves no field.
class Rehearsal final : public Communicator {
 public:
  explicit Rehearsal(int ranks) : ranks_(ranks) {}

  int rank() const override { return 0; }
  int size() const override { return ranks_; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  std::vector<std::string> gather(const std::string& mine) override { return {static_cast<std::size_t>(ranks_), mine}; }
  bool reaches_memory_of(std::string_view /*backend*/) const override { return false; }
  void abandon(int /*status*/, const std::string& /*message*/) override {}

  void sum(std::span<double> /*values*/) override { refuse(); }
  std::unique_ptr<Transfer> start(std::span<const Message> /*messages*/) override { refuse(); }
  void read(const std::string& /*path*/, const FileBox& /*box*/, std::span<std::byte> /*data*/) override { refuse(); }
  void write(const std::string& /*path*/, const FileBox& /*box*/, std::span<const std::byte> /*data*/) override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw std::runtime_error("this node has to read its data; check without --grid, or under mpirun");
  }

  int ranks_;
};

}  // namespace trefoil::cli
