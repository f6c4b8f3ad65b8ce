#include "hierarchy.hpp"

#include <cmath>

#include "builder.hpp"
#include "even_odd.hpp"
#include "plan.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::multigrid {
namespace {

constexpr int state_version = 1;

Json shapes_of(const std::vector<std::shared_ptr<Coarsening>>& levels) {
  Json shapes = Json::array();
  for (const auto& level : levels) {
    const Aggregation& a = level->aggregation();
    shapes.push_back({{"block", {a.block(0), a.block(1), a.block(2), a.block(3)}}, {"vectors", a.vectors}});
  }
  return shapes;
}

}  // namespace

Hierarchy::Hierarchy(const Config& config, const OperatorPtr& op, const std::vector<Aggregation>& aggregations)
    : config_(config), op_(preferably_in(op, Precision::single)) {
  const auto kernels = config.context().service<CoarseKernels>();
  OperatorPtr finer = op_;
  double finer_factor = 1;
  Precision roughest = Precision::single;  // A level inherits the rounding of those before it.
  for (std::size_t n = 0; n < aggregations.size(); ++n) {
    const Config level = config.of(text("levels/{}", n));
    const auto storage = level.find<Precision>("storage").value_or(config.get<Precision>("storage"));
    roughest = std::min(roughest, storage);
    const auto factor = level.get<double>("mu_factor");
    std::optional<SelfCheck> check;
    if (config.get<bool>("self_check")) check.emplace(level.path(), roughest);
    const auto& made = levels_.emplace_back(std::make_shared<Coarsening>(
        kernels,
        Coarsening::Settings{aggregations[n], storage, factor / std::exchange(finer_factor, factor), check,
                             gathers(level, aggregations[n], n + 1 == aggregations.size()), is_direct(level)}));
    relaxations_.push_back(
        {{finer, *level.node<Solver>("setup_solver")}, {finer, *level.node<Solver>("refresh_solver")}});
    if (n + 1 < aggregations.size() || level.has("deflation")) finer = made->coarsen(finer);
    if (level.has("deflation")) {
      low_modes_ = std::make_shared<LowModes>(finer, schur_or_whole(finer), level.node<Eigensolver>("deflation"));
    }
  }
  if (config.get<int>("bootstraps") > 0) {
    const System system(schur_or_whole(op_));
    bootstrap_.emplace(op_, Builder(config_, *this, system, nullptr).finest());
  }
}

void Hierarchy::prepare() {
  if (Origin now = origin(); !seen_ || !seen_->same_hops(now)) {
    seen_ = std::move(now);
    ++state_.age;
    if (state_.due != Due::setup) request(judge_new_links());
  }
  for (std::size_t n = 0; !adopted_ && state_.due != Due::setup && n < levels_.size(); ++n) levels_[n]->adopt_vectors();
  adopted_ = true;
  if (state_.due != Due::nothing) adapt();
}

/// |M v| / |v| for the first vector.
double Hierarchy::roughness() const {
  const auto fields = make_fields(op_->space(), 2);
  copy(fields[0], levels_.front()->vectors().front());
  op_->apply(fields[1], fields[0]);
  return norm(fields[1]) / norm(fields[0]);
}

Hierarchy::Due Hierarchy::judge_new_links() const {
  const double now = roughness();
  if (!(2 * now <= state_.fitted + state_.unrelated)) return Due::setup;
  const std::optional<int> oldest = config_.find<int>("refresh_age");
  const bool stale = oldest ? state_.age >= *oldest : drift_at(now) > config_.get<double>("refresh_drift");
  return state_.slowed || stale ? Due::refresh : Due::nothing;
}

/// New links add noise to M v. This is its size, over that for unrelated links.
double Hierarchy::drift_at(double roughness) const {
  return std::sqrt(std::max(0.0, roughness * roughness - state_.fitted * state_.fitted)) / state_.unrelated;
}

/// The further the links have moved, the more often each refresh solver is applied.
void Hierarchy::refresh() {
  constexpr double drift_per_pass = 0.08;
  constexpr double most_passes = 4;
  const double passes = std::fmin(most_passes, 1 + std::floor(drift_at(roughness()) / drift_per_pass));
  improve(relaxations_.front().refresh, &Level::refresh, static_cast<int>(passes), "refresh");
}

/// What is smooth on the finer lattice is smooth on this one.
void Hierarchy::start_vectors(std::size_t level) const {
  const std::vector<Field>& vectors = levels_[level]->vectors();
  const std::string purpose = text("multigrid setup {} of level {}", state_.setups, level);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    if (level > 0 && i < levels_[level - 1]->vectors().size()) {
      levels_[level - 1]->prolongator().restrict(vectors[i], levels_[level - 1]->vectors()[i]);
    } else {
      fill_gaussian(vectors[i], RandomStream(config_.get<std::uint64_t>("seed"), purpose, i));
    }
  }
}

void Hierarchy::relax(const Relaxation& relaxation, std::size_t level, const std::string& step) const {
  const std::vector<Field>& vectors = levels_[level]->vectors();
  Log& log = config_.context().log();
  relaxation.relax(vectors, [&](std::size_t done) {
    if (!log.wants_progress()) return;
    log.progress(text("{}: {}, level {}, {} of {} vectors", path(), step, level, done, vectors.size()));
  });
}

void Hierarchy::set_up() {
  for (std::size_t n = 0; n < levels_.size(); ++n) {
    start_vectors(n);
    if (n == 0) state_.unrelated = roughness();
    relax(relaxations_[n].setup, n, "setup");
    levels_[n]->adopt_vectors();
  }
  const int passes = config_.get<int>("bootstraps");
  for (int pass = 1; bootstrap_ && pass <= passes; ++pass)
    improve(*bootstrap_, &Level::setup, 1, text("setup, bootstrap {} of {}", pass, passes));
  levels_.front()->release_spare_memory();
}

/// A coarse vector is a list of coefficients, which a new P gives another meaning. So it waits on the finest lattice.
void Hierarchy::improve(const Relaxation& finest, Relaxation Level::*coarse, int passes, const std::string& step) {
  for (int pass = 0; pass < passes; ++pass) relax(finest, 0, step);
  std::vector<Field> waiting;
  for (std::size_t n = levels_.size() - 1; n > 0; --n) {
    const std::vector<Field> coarser = levels_[n - 1]->prolonged(waiting);
    waiting = levels_[n - 1]->prolonged(levels_[n]->vectors());
    waiting.insert(waiting.end(), coarser.begin(), coarser.end());
  }
  const Spare spare = state_.due == Due::setup ? Spare::release : Spare::keep;
  levels_.front()->adopt_vectors(spare);
  for (std::size_t n = 1; n < levels_.size(); ++n) {
    const std::vector<Field>& vectors = levels_[n]->vectors();
    waiting = levels_[n - 1]->restricted(waiting);
    copy(vectors, Fields(waiting).first(vectors.size()));
    waiting.erase(waiting.begin(), waiting.begin() + std::ssize(vectors));
    for (int pass = 0; pass < passes; ++pass) relax(relaxations_[n].*coarse, n, step);
    levels_[n]->adopt_vectors(spare);
  }
}

void Hierarchy::adapt() {
  Backend& backend = *op_->space().backend;
  const bool fresh = state_.due == Due::setup;
  const ProfileRange range(backend, path() + (fresh ? ": setup" : ": refresh"));
  const double seconds = seconds_on(backend, [&] { fresh ? set_up() : refresh(); });
  state_ = {.due = Due::nothing,
            .ready = true,
            .setups = state_.setups + (fresh ? 1 : 0),
            .fitted = roughness(),
            .unrelated = state_.unrelated};
  seconds_ += seconds;
  ++(fresh ? setups_ : refreshes_);
  if (!fresh) return;
  std::vector<std::string> lattices;
  for (const auto& level : levels_) {
    const Aggregation& a = level->aggregation();
    lattices.push_back(text("{} with {} vectors", to_string(a.coarse_lattice->global()), a.vectors));
  }
  config_.context().log().note(text("{}: set up {} in {:.3g} s", config_.path(), join(lattices, " and "), seconds));
}

bool Hierarchy::review(const std::string& system, const Outcome& outcome) {
  if (outcome.failed) {
    const bool twisted = ability<Stencil>(*op_)->twist() != 0;
    config_.context().log().warn(
        text("{}: a solve has failed after {} iterations; trying once more with a fresh setup{}", config_.path(),
             outcome.iterations, twisted ? ". Near maximal twist, raise `mu_factor` on the last level" : ""));
    request(Due::setup);
    ++retries_;
    return true;
  }
  constexpr double least_digits = 3;  // Fewer say little about the rate.
  const double digits = -std::log10(outcome.reduction);
  if (!(digits >= least_digits) || !std::isfinite(digits)) return false;
  const double cost = outcome.iterations / digits;
  const double first = state_.first_costs.emplace(system, cost).first->second;
  state_.slowed = state_.slowed || cost > config_.get<double>("refresh_growth") * first;
  return false;
}

Snapshot Hierarchy::snapshot() const {
  Snapshot made{{{"version", state_version},
                 {"levels", shapes_of(levels_)},
                 {"ready", state_.ready},
                 {"due", static_cast<int>(state_.due)},
                 {"links_seen", seen_ && seen_->same_hops(origin())},
                 {"setups", state_.setups},
                 {"age", state_.age},
                 {"slowed", state_.slowed},
                 {"fitted", state_.fitted},
                 {"unrelated", state_.unrelated},
                 {"first_costs", state_.first_costs}}};
  for (const auto& level : levels_) made.sets.push_back(level->vectors());
  return made;
}

void Hierarchy::resume(const Json& state) {
  try {
    if (state.at("version") != state_version) {
      throw InputError(config_.path(),
                       text("the saved setup has version {}, and this release reads {}; upgrade Trefoil",
                            state["version"].dump(), state_version));
    }
    if (state.at("levels") != shapes_of(levels_)) {
      config_.fail("levels", text("the saved setup has the levels {}; use those", state["levels"].dump()));
    }
    for (const char* key : {"due", "setups", "age"}) {
      if (state.at(key).is_number_integer() && std::abs(state[key].get<double>()) < 1e9) continue;
      throw InputError(config_.path(), text("the state of the saved setup is damaged: \"{}\" is no count", key));
    }
    const bool ready = state.at("ready");
    state_ = {ready ? std::clamp(state.at("due").get<Due>(), Due::nothing, Due::setup) : Due::setup,
              ready,
              state.at("setups"),
              state.at("age"),
              state.at("slowed"),
              state.at("fitted"),
              state.at("unrelated"),
              state.at("first_costs")};
    seen_ = state.at("links_seen") ? std::optional(origin()) : std::nullopt;
  } catch (const Json::exception& error) {
    throw InputError(config_.path(), text("the state of the saved setup is damaged: {}", error.what()));
  }
  adopted_ = false;
}

std::size_t Hierarchy::workspace() const {
  std::size_t waiting = 0;
  for (std::size_t n = 1; n < levels_.size(); ++n) {
    waiting += levels_[n]->vectors().size() * levels_.front()->aggregation().fine.with(Precision::half).bytes();
  }
  std::size_t most =
      std::max(low_modes_ ? low_modes_->workspace() : 0, waiting + levels_.front()->adoption_workspace());
  for (std::size_t n = 0; n < levels_.size(); ++n) {
    most = std::max(
        {most, levels_[n]->workspace(), relaxations_[n].setup.workspace(), relaxations_[n].refresh.workspace()});
  }
  if (bootstrap_) most = std::max(most, bootstrap_->workspace());
  return most;
}

void Hierarchy::describe(Json& report) const {
  report["setups"] = setups_;
  report["refreshes"] = refreshes_;
  report["retries"] = retries_;
  report["setup_seconds"] = seconds_;
  if (low_modes_) report["eigensolves"] = low_modes_->searches();
  for (std::size_t n = 0; n < levels_.size(); ++n) levels_[n]->describe(report["levels"][n]);
}

}  // namespace trefoil::multigrid
