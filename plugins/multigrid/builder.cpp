#include "builder.hpp"

#include "cycle.hpp"
#include "even_odd.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"

namespace trefoil::multigrid {
namespace {

/// A Solver from a function.
class Recipe final : public Solver {
 public:
  explicit Recipe(std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> make) : make_(std::move(make)) {}
  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role /*role*/) const override { return make_(std::move(op)); }

 private:
  std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> make_;
};

}  // namespace

std::unique_ptr<BoundSolver> bind_around(const Config& config, const char* key, OperatorPtr op, Role role,
                                         std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> preconditioner) {
  const auto solver = std::dynamic_pointer_cast<Preconditionable>(config.node<Solver>(key));
  const Config node = config.of(key);
  const std::string remedy =
      "multigrid preconditions this solver itself, and varies from step to step; use gcr or fgmres, without a "
      "`preconditioner`";
  if (!solver || key_with(node, "node", "solver")) config.fail(key, remedy);
  try {
    return solver->bind_with(std::make_shared<Recipe>(std::move(preconditioner)), std::move(op), role);
  } catch (const InputError& error) {
    const auto is_faulted = [&](const std::string& own) { return error.faults().front().path == node.path(own); };
    if (std::ranges::none_of(keys_with(node, "node", "solver"), is_faulted)) throw;
    config.fail(key, remedy);
  }
}

Builder::Builder(const Config& config, const Hierarchy& hierarchy, const System& system,
                 std::shared_ptr<LowModes> low_modes)
    : config_(config),
      hierarchy_(hierarchy),
      system_(system),
      low_modes_(std::move(low_modes)),
      operators_{system.whole} {
  for (const auto& level : hierarchy.levels()) operators_.push_back(level->coarsen(operators_.back()));
}

std::unique_ptr<BoundSolver> Builder::finest() const {
  const OperatorPtr whole = on_lattice(0);
  const OperatorPtr working = schur_or_whole(whole, system_.schur.value_or(SchurForm{}).parity);
  if (system_.schur) return converting(working->space(), cycle_on(0, working));
  return converting(whole->space(), through_schur(whole, cycle_on(0, working)));
}

OperatorPtr Builder::on_lattice(std::size_t n) const {
  const auto precision = config_.get<Precision>("precision");
  return system_.oriented(
      iteration_operator(operators_[n], n == 0 ? precision : std::max(precision, Precision::single), config_.path()));
}

std::unique_ptr<BoundSolver> Builder::cycle_on(std::size_t n, const OperatorPtr& working) const {
  const Config level = config_.of(text("levels/{}", n));
  const auto bound = [&](const char* key) {
    return level.has(key) ? level.node<Solver>(key)->bind(working, Role::bounded) : nullptr;
  };
  const OperatorPtr coarse = on_lattice(n + 1);
  return cycle({working, &hierarchy_.levels()[n]->prolongator(), coarse->space(), bound("pre_smoother"),
                through_schur(coarse, coarse_solver(level, n + 1, schur_or_whole(coarse))), bound("smoother")});
}

std::unique_ptr<BoundSolver> Builder::coarse_solver(const Config& level, std::size_t n,
                                                    const OperatorPtr& working) const {
  if (auto direct = direct_solver(*operators_[n], system_.adjoint)) return direct;
  if (n + 1 == operators_.size()) {
    std::unique_ptr<BoundSolver> solver = level.node<Solver>("coarse_solver")->bind(working, Role::bounded);
    if (!low_modes_) return solver;
    return deflated(low_modes_, operators_[n], working, system_.adjoint, std::move(solver));
  }
  if (!level.has("coarse_solver")) return cycle_on(n, working);
  return bind_around(level, "coarse_solver", working, Role::bounded,
                     [&](const OperatorPtr&) { return converting(working->space(), cycle_on(n, working)); });
}

}  // namespace trefoil::multigrid
