// A task whose results are those that the job gives it.
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::test {
namespace {

class Echo final : public Task {
 public:
  explicit Echo(const Config& config) : results_(config.json().at("results")) {}

  void run(Json& report) override { report.update(results_); }

 private:
  Json results_;
};

TREFOIL_NODE("echo", Echo);

}  // namespace
}  // namespace trefoil::test
