#include "campaign_runner.hpp"

#include <filesystem>
#include <map>
#include <optional>

#include "configurations.hpp"
#include "job_runner.hpp"
#include "results.hpp"
#include "task_files.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/file_lock.hpp"

namespace trefoil::cli {
namespace {

/// The first rank alone looks at the results. All ranks share its failure.
void on_first_rank(const Context& context, const std::function<void()>& work) {
  fail_together(context.communicator(), [&] {
    if (context.communicator().rank() == 0) work();
  });
}

/// The configurations that have failed, by fault.
class Failures {
 public:
  void add(const Json& variables, const InputError& error) {
    for (const Fault& fault : error.faults()) {
      const auto [known, fresh] = positions_.emplace(std::pair(fault.path, fault.message), faults_.size());
      if (fresh) faults_.push_back({fault, {}});
      faults_[known->second].second.push_back(describe_variables(variables));
    }
    ++count_;
  }

  void add(const Json& variables, const NotConverged& error) {
    add(variables, InputError(std::string("not converged: ") + error.what()));
    ++not_converged_;
  }

  /// `sequel` follows "3 of 500 configurations".
  void throw_if_any(std::size_t configurations, std::string_view sequel) const {
    if (count_ == 0) return;
    std::vector<Fault> faults;
    faults.reserve(faults_.size() + 1);
    for (const auto& [fault, victims] : faults_) {
      faults.push_back({fault.path, text("for {}: {}", join(victims, " and "), fault.message)});
    }
    const std::string total = text("{} of {} configurations {}", count_, configurations, sequel);
    if (not_converged_ == count_) throw NotConverged(text("{}\n{}", total, InputError(faults).what()));
    faults.push_back({"", total});
    throw InputError(faults);
  }

 private:
  std::vector<std::pair<Fault, std::vector<std::string>>> faults_;
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
  std::size_t count_ = 0;
  std::size_t not_converged_ = 0;
};

/// Ends the whole campaign, where an InputError would end one configuration.
class BadCampaign : public InputError {
 public:
  using InputError::InputError;
};

class Runner {
 public:
  /// Checks the job of every configuration, and the results that there are.
  Runner(Context& context, const Campaign& campaign) : context_(context), campaign_(campaign) {
    require_agreement(context.communicator(), campaign.written().document, "the job");
    if (!campaign.has_output()) {
      throw InputError("/output", R"(a loop needs a file for the results of each pass, as in "results/{conf:04}.h5")");
    }
    on_first_rank(context, [&] { done_ = survey(); });
    done_ = context.communicator().gather(done_).front();
    warn_of_constant_seeds(campaign, context.registry(), context.log());
  }

  std::size_t done() const { return std::ranges::count(done_, is_done); }

  /// Calls `work` for each configuration that is not done, until it returns false.
  Failures for_each_left(const std::function<bool(std::size_t, const Expansion&)>& work) const {
    Failures failures;
    for (std::size_t n = 0; n < campaign_.size(); ++n) {
      if (done_[n] == is_done) continue;
      const Json variables = campaign_.variables(n);
      const Expansion expansion = campaign_.expand(variables);
      const auto fail = [&](const auto& error) {
        context_.log().warn(text("{} is left out: {}", describe_variables(variables), error.what()));
        failures.add(variables, error);
      };
      try {
        if (!work(n, expansion)) break;
      } catch (const BadCampaign&) {
        throw;
      } catch (const InputError& error) {
        if (!campaign_.loops()) throw expansion.locate(error);
        fail(expansion.locate(error));
      } catch (const NotConverged& error) {
        if (!campaign_.loops()) throw;
        fail(error);
      }
    }
    return failures;
  }

  std::unique_ptr<Graph> build(const Expansion& expansion) {
    context_.backend()->pool().postpone(0);  // A run that failed has left that of its last task.
    auto graph =
        std::make_unique<Graph>(context_, with_own_draws(expansion.job, context_.registry()), Residence::while_needed);
    graph->claim_file(expansion.output, "/output", true);
    if (!std::exchange(knows_writers_, true)) {
      vital([&] { require_own_files(Config(*graph, "").files().writers()); });
    }
    return graph;
  }

  /// Takes the configuration for this run, unless another run has done it or is at it. `lock` is set on the first rank.
  bool claim(const Expansion& expansion, std::optional<FileLock>& lock) const {
    vital([&] {
      std::error_code reported_below;
      std::filesystem::create_directories(std::filesystem::path(expansion.output).parent_path(), reported_below);
      try {
        lock.emplace(expansion.output);
      } catch (const InputError&) {
        if (!campaign_.loops()) throw;
        return;
      }
      if (results_->has(expansion)) return lock.reset();
      require_writable(expansion.output);
    });
    return context_.communicator().gather(lock ? "taken" : "").front() == "taken";
  }

  void keep(const Expansion& expansion, std::size_t n, const Json& report) const {
    vital([&] { results_->write(expansion, campaign_.variables(n), report); });
  }

  /// A run of another job may have started at the same time.
  void require_one_job() const {
    on_first_rank(context_, [&] { results_->require_one_job(); });
  }

 private:
  static constexpr char is_done = 'd';

  /// For work on the first rank whose failure is not that of one configuration.
  void vital(const std::function<void()>& work) const {
    try {
      on_first_rank(context_, work);
    } catch (const InputError& error) {
      throw BadCampaign(error.faults());
    }
  }

  /// Calls `look` with the job of each configuration. A fault names the configuration, unless all may share it.
  void for_each_job(const std::function<void(const Expansion&, const Json&)>& look) const {
    for (std::size_t n = 0; n < campaign_.size(); ++n) {
      const Json variables = campaign_.variables(n);
      try {
        look(campaign_.expand(variables), variables);
      } catch (const InputError& error) {
        if (n == 0) throw;
        std::vector<Fault> faults = error.faults();
        for (Fault& fault : faults) fault.message = text("for {}: {}", describe_variables(variables), fault.message);
        throw InputError(faults);
      }
    }
  }

  /// A letter for each configuration.
  std::string survey() {
    std::string done;
    std::map<std::filesystem::path, Json> owners;
    for_each_job([&](const Expansion& expansion, const Json& variables) {
      Job job = expansion.job;
      validate(job, context_.registry());
      if (!job.faults.empty()) throw expansion.locate(InputError(job.faults));
      require_own(owners, expansion.output, variables, "/output");
      if (!results_) results_.emplace(campaign_, context_.registry());
      done += results_->has(expansion) ? is_done : '-';
    });
    results_->require_one_job();
    return done;
  }

  /// `keys` are the JSON paths of the files that tasks write.
  void require_own_files(const std::vector<std::string>& keys) const {
    if (keys == std::vector<std::string>{"/output"}) return;
    std::map<std::filesystem::path, Json> owners;
    for_each_job([&](const Expansion& expansion, const Json& variables) {
      for (const std::string& key : keys) {
        const Json::json_pointer pointer(key);
        if (!expansion.job.document.contains(pointer) || !expansion.job.document[pointer].is_string()) continue;
        expansion.located([&] { require_own(owners, expansion.job.document[pointer], variables, key); });
      }
    });
  }

  static void require_own(std::map<std::filesystem::path, Json>& owners, const std::string& file, const Json& variables,
                          const std::string& key) {
    const auto [owner, fresh] = owners.emplace(std::filesystem::path(file).lexically_normal(), variables);
    if (fresh) return;
    throw InputError(key, text("{} is also written for {}; {}", file, describe_variables(owner->second),
                               owner->second == variables ? "the loop has that value twice"
                                                          : "put each variable of the loop into the name"));
  }

  Context& context_;
  const Campaign& campaign_;
  std::optional<Results> results_;  ///< On the first rank.
  std::string done_;
  bool knows_writers_ = false;
};

}  // namespace

Campaign read_campaign(const Options& options) {
  return Campaign(with_assignments(Job::read(options.subject), options));
}

void with_first_job(const Campaign& campaign, const std::function<void(const Job&)>& work) {
  const Expansion first = campaign.expand(campaign.variables(0));
  first.located([&] { work(first.job); });
}

void run_campaign(Context& context, const Campaign& campaign, const Options& options) {
  if (!options.report.empty()) {
    throw InputError(R"(--report: this job writes its reports to its "output"; leave the option out)");
  }
  Runner runner(context, campaign);
  announce(context, options);
  Log& log = context.log();
  std::size_t measured = 0;
  std::size_t yielded = 0;
  const Failures failures = runner.for_each_left([&](std::size_t n, const Expansion& expansion) {
    std::optional<FileLock> lock;
    if (!runner.claim(expansion, lock)) {
      ++yielded;
      return true;
    }
    if (campaign.loops()) {
      log.note(text("\n== {} ({} of {})", describe_variables(campaign.variables(n)), n + 1, campaign.size()));
    }
    const std::unique_ptr<Graph> graph = runner.build(expansion);
    const auto reservations = reserve_files(*graph);
    const TaskFiles files(expansion, Config(*graph, "").files().writers());
    on_first_rank(context, [&] {
      files.require_free();
      files.mark();
    });
    const RunResult result = run(*graph);
    if (result.failure) std::rethrow_exception(result.failure);
    if (result.report["complete"] != true) return false;
    runner.keep(expansion, n, result.report);
    on_first_rank(context, [&] { files.unmark(); });
    log.note("\nresults: " + expansion.output);
    ++measured;
    return true;
  });
  if (measured > 0) runner.require_one_job();
  log.note(text("\nConfigurations: {} in all, {} done before, and {} done now{}.", campaign.size(), runner.done(),
                measured, yielded > 0 ? text("; another run has taken {}", yielded) : ""));
  failures.throw_if_any(campaign.size(), "failed; the next run tries them again");
}

std::size_t check_campaign(Context& context, const Campaign& campaign, const std::function<void(Graph&)>& inspect) {
  Runner runner(context, campaign);
  bool inspected = false;
  const Failures failures = runner.for_each_left([&](std::size_t /*n*/, const Expansion& expansion) {
    const std::unique_ptr<Graph> graph = runner.build(expansion);
    on_first_rank(context, [&] { TaskFiles(expansion, Config(*graph, "").files().writers()).require_free(); });
    if (!inspected) inspect(*graph);
    return inspected = true;
  });
  failures.throw_if_any(campaign.size(), "would fail");
  if (inspected) return runner.done();
  with_first_job(campaign, [&](const Job& job) {
    Graph graph(context, with_own_draws(job, context.registry()), Residence::while_needed);
    inspect(graph);
  });
  return runner.done();
}

}  // namespace trefoil::cli
