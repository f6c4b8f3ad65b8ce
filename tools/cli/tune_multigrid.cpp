// Changes one setting of a multigrid at a time, and keeps what makes the job's solves faster.
#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/linear/solver.hpp"
#include "tuning.hpp"
#include "tuning_moves.hpp"

namespace trefoil::cli {
namespace {

using Pointer = Json::json_pointer;

/// A solver with the solvers that it names written out, and `name` in the place of the multigrid at the path
/// `multigrid`. Null if it does not use that.
Json stack_around(const Config& solver, const std::string& multigrid, const std::string& name) {
  if (solver.path() == multigrid) return name;
  const std::optional<std::string> nested = key_with(solver, "node", "solver");
  if (!nested) return {};
  Json stack = solver.json();
  stack[*nested] = stack_around(solver.of(*nested), multigrid, name);
  return stack[*nested].is_null() ? Json() : stack;
}

/// The path of the first node of this type at or below `at`.
std::optional<std::string> find_type(const Json& job, const Pointer& at, const char* type) {
  const Json& value = job.at(at);
  if (value.is_object() && value.value("type", Json()) == type) return at.to_string();
  if (!value.is_structured()) return std::nullopt;
  for (const auto& item : value.items()) {
    if (auto found = find_type(job, at / item.key(), type)) return found;
  }
  return std::nullopt;
}

class Tuner {
 public:
  struct Times {
    double setup, solve;
    int iterations;
  };

  /// It times the first task that solves with the multigrid, or without one the multigrid on its own operator.
  Tuner(Graph& graph, const Config& multigrid, int sources)
      : graph_(graph), sources_(sources), solver_(trial_multigrid) {
    Json op = multigrid.json().at(*key_with(multigrid, "node", "operator"));
    for (std::size_t i = 0; i < graph.tasks().size(); ++i) {
      thermalise(graph, i);
      const Config task(graph, text("/tasks/{}", i));
      const std::optional<std::string> solver = key_with(task, "node", "solver");
      const std::optional<std::string> solved = key_with(task, "node", "operator");
      if (!solver || !solved) continue;
      if (const Json stack = stack_around(task.of(*solver), multigrid.path(), trial_multigrid); !stack.is_null()) {
        solver_ = stack;
        op = task.json().at(*solved);
        break;
      }
    }
    op_ = named<Operator>("(tuned operator)", op);
    const MemoryPool& pool = graph.context().backend()->pool();
    untouched_ = pool.declared() - std::min(pool.declared(), pool.in_use());
  }

  /// Throws an InputError if the node is refused, and NotConverged if it fails.
  Times measure(const Json& node, bool keep_vectors) {
    trial_ = {};
    const auto multigrid = named<Adaptive>(trial_multigrid, node);
    const auto solver = named<Solver>("(tuned solver)", solver_)->bind(op_);
    const MemoryPool& pool = graph_.context().backend()->pool();
    const std::size_t work =
        std::max(multigrid->workspace(), 2 * sources_ * op_->space().bytes() + solver->workspace(sources_));
    const std::size_t needed = pool.declared() - std::min(pool.declared(), pool.in_use() + untouched_) + work;
    const std::size_t spare = graph_.context().spare_memory();
    fail_together(graph_.context().communicator(), [&] {
      if (needed > spare)
        throw InputError("there is too little memory for a multigrid and a second set of its vectors");
    });
    graph_.node<Node>(trial_multigrid)->load();
    trial_ = multigrid->snapshot();
    for (std::size_t level = 0; keep_vectors && level < trial_.sets.size(); ++level)
      copy(trial_.sets[level], kept_.sets[level]);
    if (keep_vectors) multigrid->resume(kept_.state);
    Times times{seconds_of([&] { solver->prepare(); }), std::numeric_limits<double>::infinity(), 0};
    trial_ = multigrid->snapshot();

    const auto b = make_fields(op_->space(), sources_);
    const auto x = make_fields(op_->space(), sources_);
    for (int i = 0; i < sources_; ++i) fill_gaussian(b[i], RandomStream(1, "tuning source", i));
    for (int repeat = 0; repeat < 2; ++repeat) {
      std::vector<SolveResult> results;
      solver->forget();
      times.solve = std::min(times.solve, seconds_of([&] { results = solver->solve(x, b); }) / sources_);
      for (const SolveResult& result : results) {
        if (!result.converged) throw NotConverged(result.failure);
        times.iterations = std::max(times.iterations, result.iterations);
      }
    }
    return times;
  }

  /// Later trials may keep the vectors of the last one.
  void keep_vectors() { kept_ = trial_; }

  double seconds_of(const std::function<void()>& work) { return shared_seconds(graph_.context(), work); }

 private:
  static constexpr const char* trial_multigrid = "(tuned multigrid)";

  template <class T>
  std::shared_ptr<T> named(const std::string& name, const Json& node) {
    if (node.is_string()) return graph_.node<T>(node);
    graph_.define(name, node);
    return graph_.node<T>(name);
  }

  Graph& graph_;
  int sources_;
  Json solver_;
  OperatorPtr op_;
  std::size_t untouched_ = 0;  ///< What the job's own nodes declare, and mostly never take.
  Snapshot kept_;
  Snapshot trial_;
};

class Search {
 public:
  Search(Tuner& tuner, Json node, const Options& options, Log& log)
      : tuner_(tuner), best_(std::move(node)), options_(options), log_(log) {
    spent_ = tuner_.seconds_of([&] { first_ = times_ = tuner_.measure(best_, false); });
    tuner_.keep_vectors();
    report("as given", times_);
  }

  /// Goes on in a direction while that gains, and round all moves until none does or the time is up.
  /// Returns the report.
  Json run(const std::function<void(const Json&)>& save) {
    save(best_);
    for (bool gained = true; std::exchange(gained, false);) {
      for (const Move& move : moves_for(best_)) {
        for (const int direction : {+1, -1}) {
          int steps = 0;
          while (spent_ < options_.seconds && attempt(move, direction)) {
            ++steps;
            save(best_);
          }
          gained = gained || steps > 0;
          if (steps > 0) break;
        }
      }
    }
    log_.note(text("\nsetup and {} solves: {:.3g} s as given, and {:.3g} s now{}", options_.solves, cost(first_),
                   cost(times_), spent_ < options_.seconds ? "" : "; the search ran out of --seconds"));
    return {{"given", {{"seconds", cost(first_)}}}, {"tuned", {{"seconds", cost(times_)}}}};
  }

 private:
  double cost(const Tuner::Times& times) const { return times.setup + options_.solves * times.solve; }

  void report(const std::string& what, const Tuner::Times& times) const {
    log_.note(
        text("{:<52} setup {:.3g} s, solve {:.3g} s, {} iterations", what, times.setup, times.solve, times.iterations));
  }

  bool attempt(const Move& move, int direction) {
    constexpr double least_gain = 0.97;  // Less is within the noise of a timing.
    Json node = best_;
    if (!move.step(node, direction)) return false;
    std::optional<Tuner::Times> times;
    spent_ += tuner_.seconds_of([&] {
      try {
        times = tuner_.measure(node, !move.needs_setup);
      } catch (const InputError&) {    // NOLINT(bugprone-empty-catch): the node does not accept this move
      } catch (const NotConverged&) {  // NOLINT(bugprone-empty-catch): a move without times is not kept
      }
    });
    if (!times) return false;
    if (!move.needs_setup) times->setup = times_.setup;
    const bool better = cost(*times) < least_gain * cost(times_);
    report(text("{} {} = {}", better ? "+" : " ", move.pointer, node.at(Pointer(move.pointer)).dump()), *times);
    if (!better) return false;
    best_ = std::move(node);
    times_ = *times;
    tuner_.keep_vectors();
    return true;
  }

  Tuner& tuner_;
  Json best_;
  const Options& options_;
  Log& log_;
  Tuner::Times first_{};
  Tuner::Times times_{};
  double spent_ = 0;
};

}  // namespace

std::optional<std::string> find_multigrid(const Json& job) { return find_type(job, Pointer(), "multigrid"); }

Json tune_multigrid(const Tuning& tuning, const std::string& path) {
  const Config multigrid(tuning.graph, path);
  Json tuned = tuning.job.document;
  Tuner tuner(tuning.graph, multigrid, tuning.options.sources);
  Search search(tuner, movable(multigrid), tuning.options, multigrid.context().log());
  return search.run([&](const Json& best) {
    tuned[Pointer(path)] = best;
    tuning.save(tuned);
  });
}

}  // namespace trefoil::cli
