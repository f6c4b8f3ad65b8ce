// Halos and sums through NCCL, or on AMD cards through RCCL.
#include "library.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::nccl {
namespace {

class NcclTransport final : public Transport {
 public:
  /// The backend has chosen this rank's card by now. The ranks meet through their communicator.
  explicit NcclTransport(Context& context)
      : ranks_(context.partition().communicator), amd_(context.backend()->name() == "hip") {
    Library::UniqueId id{};
    fail_together(*ranks_, [&] {
      library_ = std::make_unique<Library>(amd_ ? "librccl.so.1" : "libnccl.so.2");
      if (ranks_->rank() == 0) library_->check(library_->unique_id(&id));
    });
    ranks_->gather({id.bytes.begin(), id.bytes.end()}).front().copy(id.bytes.data(), id.bytes.size());
    library_->check(library_->init_rank(&comm_, ranks_->size(), id, ranks_->rank()));
  }

  ~NcclTransport() override { library_->destroy(comm_); }

  std::string name() const override { return amd_ ? "rccl" : "nccl"; }
  const Communicator& communicator() const override { return *ranks_; }

  /// Messages between the same two ranks meet in the order of their calls.
  void exchange(std::span<const Message> messages, void* queue) override {
    const Library& calls = *library_;
    calls.check(calls.group_start());
    for (const Message& message : messages) {
      calls.check(calls.send(message.send, message.bytes, Library::int8, message.to, comm_, queue));
      calls.check(calls.receive(message.receive, message.bytes, Library::int8, message.from, comm_, queue));
    }
    calls.check(calls.group_end());
  }

  void sum(std::span<double> values, void* queue) override {
    library_->check(library_->all_reduce(values.data(), values.data(), values.size(), Library::float64, Library::sum,
                                         comm_, queue));
  }

 private:
  std::shared_ptr<Communicator> ranks_;
  bool amd_;
  std::unique_ptr<const Library> library_;
  Library::Comm comm_ = nullptr;
};

TREFOIL_SERVICE("transport_nccl", NcclTransport);

}  // namespace
}  // namespace trefoil::nccl
