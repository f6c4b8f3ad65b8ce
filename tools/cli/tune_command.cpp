// trefoil tune: changes one setting of a multigrid at a time, and keeps what makes the job's solves faster.
#include <filesystem>

#include "campaign_runner.hpp"
#include "job_runner.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/linear/solver.hpp"
#include "tuning_moves.hpp"

namespace trefoil::cli {
namespace {

using Pointer = Json::json_pointer;

/// The first object at or below `at` that is a multigrid node.
std::optional<Pointer> find_multigrid(const Json& job, const Pointer& at) {
  const Json& value = job.at(at);
  if (value.is_object() && value.value("type", Json()) == "multigrid") return at;
  if (!value.is_structured()) return std::nullopt;
  for (const auto& item : value.items()) {
    if (auto found = find_multigrid(job, at / item.key())) return found;
  }
  return std::nullopt;
}

/// A solver with the solvers that it names written out, and `name` in the place of the multigrid at `multigrid`.
/// Null if it does not use that.
Json stack_around(const Json& job, Pointer at, const Pointer& multigrid, const std::string& name) {
  if (job.at(at).is_string()) at = Pointer(node_path(job.at(at)));
  if (at == multigrid) return name;
  Json solver = job.at(at);
  for (const char* key : {"solver", "preconditioner"}) {
    if (!solver.contains(key)) continue;
    solver[key] = stack_around(job, at / key, multigrid, name);
    return solver[key].is_null() ? Json() : solver;
  }
  return {};
}

/// A multigrid node with the solvers that its levels name written out, so that moves can reach them.
Json with_own_solvers(const Json& job, const Pointer& multigrid) {
  Json node = job.at(multigrid);
  node.erase("vectors");  // The first level has them too.
  for (Json& level : node["levels"]) {
    for (const char* key : {"pre_smoother", "smoother", "coarse_solver", "setup_solver"}) {
      if (level.contains(key) && level[key].is_string()) level[key] = job.at(Pointer(node_path(level[key])));
    }
  }
  return node;
}

class Tuner {
 public:
  struct Times {
    double setup, solve;
    int iterations;
  };

  /// It times the first task that solves with the multigrid, or without one the multigrid on its own operator.
  Tuner(Graph& graph, const Pointer& multigrid, int sources)
      : graph_(graph), sources_(sources), solver_(trial_multigrid) {
    const Json& job = graph.effective_job();
    Json op = job.at(multigrid)["operator"];
    for (std::size_t i = 0; i < job["tasks"].size(); ++i) {
      const Json& task = job["tasks"][i];
      Json ignored;
      if (task["type"] == "heatbath") graph.tasks()[i]->run(ignored);
      if (!task.contains("solver") || !task.contains("operator")) continue;
      if (const Json stack = stack_around(job, Pointer("/tasks") / i / "solver", multigrid, trial_multigrid);
          !stack.is_null()) {
        solver_ = stack;
        op = task["operator"];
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

  /// The mean over ranks, so that all decide alike.
  double seconds_of(const std::function<void()>& work) {
    double seconds = seconds_on(*graph_.context().backend(), work);
    graph_.context().communicator().sum({&seconds, 1});
    return seconds / graph_.context().communicator().size();
  }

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
  void run(const std::function<void(const Json&)>& save) {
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

void tune_job(const Job& job, const Options& options, const Processes& processes) {
  Context context(context_options(options, processes));
  Graph graph(context, job);
  const std::optional<Pointer> multigrid = find_multigrid(job.document, Pointer());
  if (!multigrid) throw InputError(options.subject + " has no node of type multigrid, which is what tune improves");

  const std::string output = options.output.empty()
                                 ? std::filesystem::path(options.subject).replace_extension(".tuned.json").string()
                                 : options.output;
  const bool writes = processes->rank() == 0;
  fail_together(*processes, [&] {
    graph.claim_file(output, "--output", true);
    if (writes) require_writable(output);
  });
  graph.require_memory();
  graph.load();

  Json tuned = job.document;
  Tuner tuner(graph, *multigrid, options.sources);
  Search(tuner, with_own_solvers(graph.effective_job(), *multigrid), options, context.log()).run([&](const Json& best) {
    tuned[*multigrid] = best;
    if (writes) write_file(output, tuned.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
  });
  context.log().note("wrote " + output);
}

}  // namespace

void tune_command(const Options& options, const Processes& processes) {
  with_first_job(read_campaign(options), [&](const Job& job) { tune_job(job, options, processes); });
}

}  // namespace trefoil::cli
