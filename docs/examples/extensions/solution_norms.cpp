// A task that reports |M^-1 b|^2 for each field b of a source.
#include <nlohmann/json.hpp>

#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/measure/source.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace {

using namespace trefoil;

class SolutionNorms final : public Task {
 public:
  explicit SolutionNorms(const Config& config) : loop_(config), source_(config.node<Source>("source")) {
    if (loop_.space().sites != Sites::all) config.fail("operator", "a source needs an operator on all sites");
    count_ = source_->count(loop_.space());
  }

  std::size_t workspace() const override { return loop_.workspace(); }
  std::size_t expected_workspace() const override { return loop_.expected_workspace(count_); }

  void run(Json& report) override {
    std::vector<double> squares;
    const auto fill = [&](int number, const Field& b) { source_->fill(number, b); };
    const auto use = [&](int /*number*/, const Field& psi) { squares.push_back(norm2(psi).read_real().front()); };
    loop_.run(count_, fill, use, report);
    report["squared_norms"] = squares;
  }

 private:
  SourceLoop loop_;
  std::shared_ptr<const Source> source_;
  int count_ = 0;
};

TREFOIL_NODE("solution_norms", SolutionNorms);

}  // namespace
