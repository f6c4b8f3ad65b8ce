// Writes the vectors of a multigrid, for its key `load`.
#include "hierarchy.hpp"
#include "trefoil/archive.hpp"
#include "trefoil/atomic_file.hpp"
#include "trefoil/context.hpp"
#include "trefoil/plugin.hpp"
#include "trefoil/task.hpp"

namespace trefoil::multigrid {
namespace {

class SaveSetup final : public Task {
 public:
  explicit SaveSetup(const Config& config)
      : context_(config.context()),
        multigrid_(std::dynamic_pointer_cast<Adaptive>(config.node<Solver>("multigrid"))),
        path_(config.output_file("path")) {
    if (!multigrid_) config.fail("multigrid", "this solver has no setup; name a node of type multigrid");
    fail_together(context_.communicator(), [&] {
      if (context_.communicator().rank() == 0) require_writable(path_);
    });
  }

  void run(Json& report) override {
    multigrid_->prepare();
    context_.service<Archives>()->write(path_, setup_kind, multigrid_->snapshot());
    report["path"] = path_;
    context_.log().note("wrote " + path_);
  }

 private:
  Context& context_;
  std::shared_ptr<Adaptive> multigrid_;
  std::string path_;
};

TREFOIL_NODE("save_setup", SaveSetup);

}  // namespace
}  // namespace trefoil::multigrid
