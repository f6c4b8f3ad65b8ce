// A derived gauge field, a solver and a source that are trivial, and can be broken in one stated way.
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/linear/solver.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil::test {
namespace {

/// A copy of its parent, without a force.
class CopiedLinks : public DerivedGaugeField {
 public:
  explicit CopiedLinks(const Config& config) : DerivedGaugeField(config), fault_(config.get<std::string>("fault")) {}

  std::size_t derive_workspace() const override { return 0; }
  void describe(Json& report) const override { report["derivations"] = derivations_; }

 protected:
  std::string fault_;

 private:
  void derive(const Field& v, const Field& u) const override {
    ++derivations_;
    if (fault_ == "stale" && derivations_ > 1) return;
    axpby(fault_ == "scale" ? 1 + 1e-9 : 1, u, 0.0, v);
  }

  mutable int derivations_ = 0;
};

class CopiedLinksWithForce final : public CopiedLinks, public ForcePullBack {
 public:
  using CopiedLinks::CopiedLinks;

  void pull_back(const Field& force_on_u, const Field& force_on_v) const override {
    axpby(fault_ == "force" ? 1 + 1e-5 : 1, force_on_v, fault_ == "overwrite" ? 0.0 : 1.0, force_on_u);
  }

  std::size_t pull_back_workspace() const override { return 0; }
};

class BoundToySolver final : public BoundSolver {
 public:
  BoundToySolver(std::unique_ptr<BoundSolver> sound, std::string fault)
      : sound_(std::move(sound)), fault_(std::move(fault)) {}

  std::size_t workspace(std::size_t sources) const override { return sound_->workspace(sources); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    if (fault_ == "idle") {
      set_zero(x);
      return std::vector<SolveResult>(x.size(), {0, 1, false, "it does nothing"});
    }
    SolveRequest changed = request;
    if (fault_ == "tolerance") changed.tolerances = {1e-4};
    if (fault_ == "guess") changed.guess = true;
    std::vector<SolveResult> results = sound_->solve(x, b, changed);
    if (fault_ == "residual") results.back().true_residual /= 2;
    if (fault_ == "source") set_zero(b);
    return results;
  }

 private:
  std::unique_ptr<BoundSolver> sound_;
  std::string fault_;
};

class ToySolver final : public Solver {
 public:
  explicit ToySolver(const Config& config)
      : sound_(config.node<Solver>("solver")), fault_(config.get<std::string>("fault")) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role role) const override {
    return std::make_unique<BoundToySolver>(sound_->bind(std::move(op), role), fault_);
  }

 private:
  std::shared_ptr<const Solver> sound_;
  std::string fault_;
};

/// One constant field.
class ToySource final : public Source {
 public:
  explicit ToySource(const Config& config) : fault_(config.get<std::string>("fault")) {}

  int count(const Space& /*space*/) const override { return 1; }

  void generate(int /*number*/, const Space& space, const Visit& use) const override {
    const double value = fault_ == "zero" ? 0 : fault_ == "random" ? ++calls_ : 1;
    std::vector<Complex> values((space.local_sites() - (fault_ == "gap" ? 1 : 0)) * space.components, value);
    if (fault_ == "local") values.front() = 2;
    use(values, 0);
  }

 private:
  std::string fault_;
  mutable int calls_ = 0;
};

TREFOIL_NODE("toy_gauge", CopiedLinksWithForce);
TREFOIL_NODE("toy_gauge_without_force", CopiedLinks);
TREFOIL_NODE("toy_solver", ToySolver);
TREFOIL_NODE("toy_source", ToySource);

}  // namespace
}  // namespace trefoil::test
