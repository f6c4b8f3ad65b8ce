// A task that throws on one rank while the others wait for it in a sum.
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::test {
namespace {

class FailOnRank final : public Task {
 public:
  explicit FailOnRank(const Config& config)
      : ranks_(config.context().communicator()), first_(config.get<int>("from")) {}

  void run(Json& /*report*/) override {
    if (ranks_.rank() >= first_) throw std::runtime_error("a planted failure");
    double value = 1;
    ranks_.sum({&value, 1});
  }

 private:
  Communicator& ranks_;
  int first_;
};

TREFOIL_NODE("fail_on_rank", FailOnRank);

}  // namespace
}  // namespace trefoil::test
