// The node `multigrid`: from the operator that it is bound to, to the cycle that preconditions it.
#include <functional>

#include "cycle.hpp"
#include "even_odd.hpp"
#include "hierarchy.hpp"
#include "plan.hpp"
#include "trefoil/archive.hpp"
#include "trefoil/context.hpp"
#include "trefoil/format.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil::multigrid {
namespace {

/// An operator as a form of one on all sites.
struct System {
  explicit System(OperatorPtr op) : whole(std::move(op)) {
    adjoint_last = peel_adjoint();
    if (const auto* complement = ability<ComplementOf>(*whole)) {
      schur = complement->form();
      whole = complement->whole();
    }
    adjoint = peel_adjoint() != adjoint_last ? Adjoint::yes : Adjoint::no;
  }

  bool peel_adjoint() {
    const auto* wrapped = ability<AdjointOf>(*whole);
    if (wrapped != nullptr) whole = wrapped->original();
    return wrapped != nullptr;
  }

  OperatorPtr oriented(const OperatorPtr& op) const { return adjoint == Adjoint::yes ? adjoint_operator(op) : op; }

  /// The same in every run.
  std::string name() const {
    const Origin origin = ability<Stencil>(*whole)->origin();
    return Json{origin.kind, origin.hops, origin.local, adjoint == Adjoint::yes, schur.has_value()}.dump();
  }

  OperatorPtr whole;
  std::optional<SchurForm> schur;
  Adjoint adjoint = Adjoint::no;
  bool adjoint_last = false;  ///< Whether an adjoint is taken of the Schur complement, not only before it.
};

/// A Solver from a function.
class Recipe final : public Solver {
 public:
  explicit Recipe(std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> make) : make_(std::move(make)) {}
  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role /*role*/) const override { return make_(std::move(op)); }

 private:
  std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> make_;
};

/// Binds the solver under `key` with a preconditioner that is not its own.
std::unique_ptr<BoundSolver> bind_around(const Config& config, const char* key, OperatorPtr op, Role role,
                                         std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> preconditioner) {
  const auto solver = std::dynamic_pointer_cast<Preconditionable>(config.node<Solver>(key));
  const Config node = config.of(key);
  const std::string remedy =
      "multigrid preconditions this solver itself, and varies from step to step; use gcr or fgmres, without a "
      "`preconditioner`";
  if (!solver || node.has("preconditioner")) config.fail(key, remedy);
  try {
    return solver->bind_with(std::make_shared<Recipe>(std::move(preconditioner)), std::move(op), role);
  } catch (const InputError& error) {
    if (error.faults().front().path != node.path("preconditioner")) throw;
    config.fail(key, remedy);
  }
}

/// Puts the cycle of one system together, from the coarsest lattice up.
class Builder {
 public:
  Builder(const Config& config, Hierarchy& hierarchy, const System& system)
      : config_(config), hierarchy_(hierarchy), system_(system), operators_{system.whole} {
    for (const auto& level : hierarchy.levels()) operators_.push_back(level->coarsen(operators_.back()));
  }

  std::vector<OperatorPtr> coarse_operators() const { return {operators_.begin() + 1, operators_.end()}; }

  /// For the system itself, in the precision of the finest lattice.
  std::unique_ptr<BoundSolver> finest() const {
    const OperatorPtr whole = on_lattice(0);
    const OperatorPtr working = schur_or_whole(whole, system_.schur.value_or(SchurForm{}).parity);
    if (system_.schur) return converting(working->space(), cycle_on(0, working));
    return converting(whole->space(), through_schur(whole, cycle_on(0, working)));
  }

 private:
  OperatorPtr on_lattice(std::size_t n) const {
    const auto precision = config_.get<Precision>("precision");
    return system_.oriented(
        iteration_operator(operators_[n], n == 0 ? precision : std::max(precision, Precision::single), config_.path()));
  }

  std::unique_ptr<BoundSolver> cycle_on(std::size_t n, const OperatorPtr& working) const {
    const Config level = config_.of(text("levels/{}", n));
    const auto bound = [&](const char* key) {
      return level.has(key) ? level.node<Solver>(key)->bind(working, Role::bounded) : nullptr;
    };
    const OperatorPtr coarse = on_lattice(n + 1);
    return cycle({working, &hierarchy_.levels()[n]->prolongator(), coarse->space(), bound("pre_smoother"),
                  through_schur(coarse, coarse_solver(level, n + 1, schur_or_whole(coarse))), bound("smoother")});
  }

  std::unique_ptr<BoundSolver> coarse_solver(const Config& level, std::size_t n, const OperatorPtr& working) const {
    if (n + 1 == operators_.size()) {
      std::unique_ptr<BoundSolver> solver = level.node<Solver>("coarse_solver")->bind(working, Role::bounded);
      if (!hierarchy_.low_modes()) return solver;
      return deflated(hierarchy_.low_modes(), operators_[n], working, system_.adjoint, std::move(solver));
    }
    if (!level.has("coarse_solver")) return cycle_on(n, working);
    return bind_around(level, "coarse_solver", working, Role::bounded,
                       [&](const OperatorPtr&) { return converting(working->space(), cycle_on(n, working)); });
  }

  const Config& config_;
  Hierarchy& hierarchy_;
  const System& system_;
  std::vector<OperatorPtr> operators_;  ///< By lattice.
};

/// One cycle for each call.
class Preconditioner final : public Stage {
 public:
  Preconditioner(const Builder& builder, std::shared_ptr<Hierarchy> hierarchy, OperatorPtr op, System system,
                 std::shared_ptr<SolverStatistics> statistics)
      : Stage(builder.finest()),
        hierarchy_(std::move(hierarchy)),
        coarse_(builder.coarse_operators()),
        op_(std::move(op)),
        system_(std::move(system)),
        statistics_(std::move(statistics)) {}

  std::size_t workspace(std::size_t sources) const override {
    const std::size_t modes = hierarchy_->low_modes() ? hierarchy_->low_modes()->bytes() : 0;
    return modes + (symmetric() ? sources * op_->space().bytes() : 0) + inner().workspace(sources);
  }

  void prepare() override {
    hierarchy_->prepare();
    for (const OperatorPtr& coarse : coarse_) bring_up_to_date(*coarse);
    Stage::prepare();
  }

  bool review(const Outcome& outcome) override { return hierarchy_->review(system_.name(), outcome); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, op_->space(), b, op_->space());
    prepare();
    const SolverStatistics::Timer timer(*statistics_, x.size());
    statistics_->iterations += std::ssize(x);
    std::vector<SolveResult> results = request.guess ? improve(x, b) : approximate(x, b);
    for (SolveResult& result : results)
      result = {.iterations = 1, .true_residual = result.true_residual, .failure = ""};
    return results;
  }

 private:
  bool symmetric() const { return system_.schur && system_.schur->symmetric; }

  std::vector<SolveResult> improve(Fields x, Fields b) const {
    const auto r = make_fields(op_->space(), x.size());
    const auto dx = make_fields(op_->space(), x.size());
    op_->apply(r, x);
    axpby(1.0, b, -1.0, r);
    std::vector<SolveResult> results = approximate(dx, r);
    axpby(1.0, dx, 1.0, x);
    return results;
  }

  /// The symmetric form is M_pp^-1 times the asymmetric one, and its adjoint has that factor on the right.
  std::vector<SolveResult> approximate(Fields x, Fields b) const {
    if (!symmetric()) return inner().solve(x, b);
    const EvenOddBlocks& blocks = *ability<EvenOddBlocks>(*system_.whole);
    const auto between = make_fields(op_->space(), x.size());
    if (!system_.adjoint_last) blocks.diagonal(between, b, system_.adjoint);
    std::vector<SolveResult> results = system_.adjoint_last ? inner().solve(between, b) : inner().solve(x, between);
    if (system_.adjoint_last) blocks.diagonal(x, between, system_.adjoint);
    return results;
  }

  std::shared_ptr<Hierarchy> hierarchy_;
  std::vector<OperatorPtr> coarse_;
  OperatorPtr op_;
  System system_;
  std::shared_ptr<SolverStatistics> statistics_;
};

class Multigrid final : public Solver, public Adaptive {
 public:
  explicit Multigrid(const Config& config) : config_(config), op_(System(config.node<Operator>("operator")).whole) {
    if (ability<Stencil>(*op_) == nullptr) {
      config.fail("operator", "multigrid needs an operator that offers its stencil, such as twisted_clover");
    }
    Json saved;
    if (config.has("load")) {
      file_ = config.file("load");
      saved = archives().read_state(file_, setup_kind);
      saved.update({{"links_seen", false}, {"age", -1}});  // The first links are judged, but do not count as a change.
      if (!config.has("levels")) config.settle("levels", saved.value("levels", Json()));
    }
    hierarchy_ = std::make_shared<Hierarchy>(config, op_, settle_levels(config, op_));
    if (file_.empty()) return;
    hierarchy_->resume(saved);
    archives().require_fit(file_, snapshot().sets);
  }

  void load() override {
    if (!file_.empty()) archives().read(file_, snapshot().sets);
  }

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role role) const override {
    if (role == Role::bounded) return preconditioner(std::move(op));
    return bind_around(config_, "outer", std::move(op), role,
                       [&](OperatorPtr inner) { return preconditioner(std::move(inner)); });
  }

  void refresh() override { hierarchy_->request(Hierarchy::Due::refresh); }
  void reset() override { hierarchy_->request(Hierarchy::Due::setup); }
  void prepare() override { hierarchy_->prepare(); }
  Snapshot snapshot() const override { return hierarchy_->snapshot(); }
  void resume(const Json& state) override { hierarchy_->resume(state); }
  std::size_t workspace() const override { return hierarchy_->workspace(); }

  void describe(Json& report) const override {
    Solver::describe(report);
    hierarchy_->describe(report);
  }

 private:
  const Archives& archives() const { return *config_.context().service<Archives>(); }

  std::unique_ptr<BoundSolver> preconditioner(OperatorPtr op) const {
    const System system(op);
    const auto* stencil = ability<Stencil>(*system.whole);
    if (stencil == nullptr) {
      throw InputError(
          config_.path(),
          "multigrid preconditions an operator with a stencil, its Schur complement, or their adjoints, and is used on "
          "another, such as the normal equations or the blocks of sap; use gcr or fgmres on the operator itself");
    }
    if (system.whole->space().with(op_->space().precision) != op_->space() ||
        stencil->chirality() != ability<Stencil>(*op_)->chirality()) {
      config_.fail("operator",
                   text("this operator has {}, and multigrid is used on one with {}; use a node for each",
                        to_string(op_->space()), to_string(system.whole->space().with(op_->space().precision))));
    }
    return std::make_unique<Preconditioner>(Builder(config_, *hierarchy_, system), hierarchy_, std::move(op), system,
                                            statistics());
  }

  Config config_;
  OperatorPtr op_;
  std::string file_;
  std::shared_ptr<Hierarchy> hierarchy_;
};

TREFOIL_NODE("multigrid", Multigrid);

}  // namespace
}  // namespace trefoil::multigrid
