// trefoil verify: each operator and force term of a job on its own, and then against the same job elsewhere.
#include <algorithm>

#include "job_runner.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/format.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

/// A job, built and loaded in a context of its own.
class Instance {
 public:
  Instance(ContextOptions options, const Job& job) : context_(std::move(options)), graph_(context_, job) {
    graph_.load();
    for (const auto& entry : all<GaugeField>()) gauges_.push_back(entry.second);
  }

  Context& context() { return context_; }
  const Gauges& gauges() const { return gauges_; }

  template <class T>
  std::map<std::string, std::shared_ptr<T>> all() {
    return Config(graph_, "").nodes_with<T>();
  }

  GaugeField& gauge_of(const ForceTerm& term, const std::string& path) const {
    const auto found = std::ranges::find_if(gauges_, [&](const auto& gauge) { return term.serves(*gauge); });
    if (found == gauges_.end())
      throw InputError(path, "there is no gauge field to try this term on; add one to the job");
    return **found;
  }

 private:
  Context context_;
  Graph graph_;
  Gauges gauges_;
};

using FindingsByPath = std::map<std::string, Findings>;

void compare(Instance& other, Instance& own, const std::string& claim, FindingsByPath& findings) {
  for (const auto& [path, op] : own.all<Operator>()) {
    const std::vector<Field> wanted = results_of(*op);
    const std::vector<Field> got = results_of(*other.all<Operator>().at(path));
    double worst = 0;
    for (std::size_t i = 0; i < std::min(got.size(), wanted.size()); ++i) {
      const double found = deviation(got[i], wanted[i]);
      if (std::isnan(found) || found > worst) worst = found;
    }
    findings[path].push_back({claim, worst, rounding_limit});
  }
  for (const auto& [path, term] : own.all<ForceTerm>()) {
    if (!term->has_force()) continue;
    ForceTerm& twin = *other.all<ForceTerm>().at(path);
    const Field got = force_of(twin, other.gauge_of(twin, path));
    findings[path].push_back({claim, deviation(got, force_of(*term, own.gauge_of(*term, path))), solver_limit});
  }
}

/// With halos in all directions, and on each other backend that can run the job.
void compare_elsewhere(Instance& own, ContextOptions options, const Job& job, FindingsByPath& findings) {
  options.log = std::make_shared<Log>();
  ContextOptions with_halos = options;
  with_halos.partition.forced_halos = {true, true, true, true};
  Instance forced(with_halos, job);
  compare(forced, own, "halos", findings);

  const Backend& backend = *own.context().backend();
  for (const Manifest* manifest : own.context().registry().backends()) {
    options.backend = manifest->name;
    std::optional<Instance> other;
    try {
      other.emplace(options, job);
    } catch (const InputError& error) {
      own.context().log().note(text("not compared with {}: {}", manifest->name, error.faults().front().message));
      continue;
    }
    const Backend& theirs = *other->context().backend();
    if (theirs.name() == backend.name() && theirs.description() == backend.description()) continue;
    compare(*other, own, "backend " + manifest->name, findings);
  }
}

}  // namespace

void verify_command(const Options& options, const Processes& processes) {
  const Job job = with_assignments(Job::read(options.subject), options);
  const ContextOptions setup = context_options(options, processes);
  Instance own(setup, job);
  FindingsByPath findings;
  for (const auto& [path, op] : own.all<Operator>()) findings[path] = verify_operator(op, own.gauges());
  for (const auto& [path, term] : own.all<ForceTerm>())
    findings[path] = verify_force_term(*term, own.gauge_of(*term, path), own.context());
  if (findings.empty()) throw InputError(options.subject + " has no operator and no force term to verify");
  compare_elsewhere(own, setup, job, findings);

  Log& log = own.context().log();
  std::vector<std::string> failures;
  for (const auto& [path, list] : findings) {
    log.note(text("\n{} on backend {}", path, own.context().backend()->name()));
    for (const Finding& finding : list) {
      log.note(text("  {:<40} {:8.1e}, limit {:.0e}  {}", finding.claim, finding.deviation, finding.limit,
                    finding.holds() ? "ok" : "FAILED"));
      if (!finding.holds()) failures.push_back(path + ": " + finding.claim);
    }
  }
  if (!failures.empty()) throw std::runtime_error("verification failed for " + join(failures, " and "));
}

}  // namespace trefoil::cli
