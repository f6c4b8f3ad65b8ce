// The node `multigrid`, and the preconditioner that it binds to an operator.
#include "builder.hpp"
#include "cycle.hpp"
#include "plan.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/file/archive.hpp"

namespace trefoil::multigrid {
namespace {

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
    Origin now = ability<Stencil>(*coarse_.back())->origin();  // It follows those of all finer lattices.
    if (now == prepared_) return;
    for (const OperatorPtr& coarse : coarse_) bring_up_to_date(*coarse);
    Stage::prepare();
    prepared_ = std::move(now);
  }

  std::optional<double> fallback_cost() const override {
    constexpr double usual_cost = 20;  // From about 10 on large lattices to 100 on those that launches bind.
    return hierarchy_->falls_back() ? std::optional(usual_cost) : std::nullopt;
  }

  bool review(const Outcome& outcome) override { return hierarchy_->review(system_.name(), outcome); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, op_->space(), b, op_->space());
    prepare();
    const ProfileRange range(*x.space().backend, hierarchy_->path());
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
  std::optional<Origin> prepared_;
};

/// From the keys as the job states them, since those that are chosen also follow from the cycle's precision.
Json recipe_of(const Json& stated, Json levels) {
  for (std::size_t n = 0; n < levels.size(); ++n) {
    levels[n]["setup_solver"] = stated.value(Json::json_pointer(text("/levels/{}/setup_solver", n)), Json());
  }
  Json recipe{{"levels", std::move(levels)}};
  for (const char* key : {"operator", "seed", "load", "bootstraps"}) recipe[key] = stated.value(key, Json());
  return recipe;
}

class Multigrid final : public Solver, public Adaptive, public SetUpFor {
 public:
  explicit Multigrid(const Config& config) : config_(config), op_(System(config.node<Operator>("operator")).whole) {
    if (ability<Stencil>(*op_) == nullptr) {
      config.fail("operator", "multigrid needs an operator that offers its stencil, such as twisted_clover");
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the original gains the keys that are chosen below.
    const Json stated = config.json();
    Json saved;
    if (config.has("load")) {
      file_ = config.file("load");
      saved = archives().read_state(file_, setup_kind);
      saved.update({{"links_seen", false}, {"age", -1}});  // The first links are judged, but do not count as a change.
      if (!config.has("levels")) config.settle("levels", saved.value("levels", Json()));
    }
    hierarchy_ = std::make_shared<Hierarchy>(config, op_, settle_levels(config, op_));
    recipe_ = recipe_of(stated, hierarchy_->snapshot().state["levels"]);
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

  std::optional<std::string> stated_criterion() const override {
    return config_.node<Solver>("outer")->stated_criterion();
  }

  void refresh() override { hierarchy_->request(Hierarchy::Due::refresh); }
  void reset() override { hierarchy_->request(Hierarchy::Due::setup); }
  void prepare() override { hierarchy_->prepare(); }
  Snapshot snapshot() const override { return hierarchy_->snapshot(); }
  void resume(const Json& state) override { hierarchy_->resume(state); }
  Json recipe() const override { return recipe_; }
  std::size_t workspace() const override { return hierarchy_->workspace(); }

  OperatorPtr setup_operator() const override { return op_; }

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
    return std::make_unique<Preconditioner>(Builder(config_, *hierarchy_, system, hierarchy_->low_modes()), hierarchy_,
                                            std::move(op), system, statistics());
  }

  Config config_;
  OperatorPtr op_;
  std::string file_;
  Json recipe_;
  std::shared_ptr<Hierarchy> hierarchy_;
};

TREFOIL_NODE("multigrid", Multigrid);

}  // namespace
}  // namespace trefoil::multigrid
