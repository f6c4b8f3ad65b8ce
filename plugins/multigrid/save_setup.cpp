// Writes the vectors of a multigrid, for its key `load`.
#include <cmath>

#include "hierarchy.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/file/archive.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::multigrid {
namespace {

/// A setup does bounded work and verifies nothing, so it would pass over NaN in silence.
void require_finite(const Operator& op) {
  const std::vector<Field> probe = make_fields(op.space(), 2);
  fill_gaussian(probe[0], RandomStream(0, "save_setup"));
  op.apply(probe[1], probe[0]);
  if (!std::isfinite(norm(probe[1]))) throw std::runtime_error("the operator holds NaN, so its setup is not saved");
}

class SaveSetup final : public Task {
 public:
  explicit SaveSetup(const Config& config)
      : context_(config.context()),
        multigrid_(std::dynamic_pointer_cast<Adaptive>(config.node<Solver>("multigrid"))),
        path_(config.output_file("path")) {
    const auto* owner = dynamic_cast<const SetUpFor*>(multigrid_.get());
    if (!multigrid_) config.fail("multigrid", "this solver has no setup; name a node of type multigrid");
    if (owner != nullptr) op_ = owner->setup_operator();
    fail_together(context_.communicator(), [&] {
      if (context_.communicator().rank() == 0) require_writable(path_);
    });
  }

  void run(Json& report) override {
    if (op_) require_finite(*op_);
    multigrid_->prepare();
    context_.service<Archives>()->write(path_, setup_kind, multigrid_->snapshot());
    report["path"] = path_;
    context_.log().note("wrote " + path_);
  }

 private:
  Context& context_;
  std::shared_ptr<Adaptive> multigrid_;
  std::string path_;
  OperatorPtr op_;
};

TREFOIL_NODE("save_setup", SaveSetup);

}  // namespace
}  // namespace trefoil::multigrid
