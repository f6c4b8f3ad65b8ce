// trefoil verify: each node of a job on its own, and then against the same job elsewhere.
#include <algorithm>
#include <cmath>

#include "campaign_runner.hpp"
#include "job_runner.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/physical_fields.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

/// A job, built and loaded in a context of its own.
class Instance {
 public:
  Instance(ContextOptions options, const Job& job) : context_(std::move(options)), graph_(context_, job) {
    graph_.load();
    for (const auto& [path, gauge] : all<GaugeField>()) {
      if (&root_of(*gauge) == gauge.get()) gauges_.push_back(gauge);
    }
  }

  Context& context() { return context_; }
  Graph& graph() { return graph_; }
  /// Those that are not derived.
  const Gauges& gauges() const { return gauges_; }

  template <class T>
  std::map<std::string, std::shared_ptr<T>> all() {
    return Config(graph_, "").nodes_with<T>();
  }

  GaugeField& gauge_of(const ForceTerm& term, const std::string& path) const {
    const auto found =
        std::ranges::find_if(gauges_, [&](const auto& gauge) { return field_served(term, *gauge) != nullptr; });
    if (found == gauges_.end())
      throw InputError(path, "there is no gauge field to try this term on; add one to the job");
    return **found;
  }

  /// On the field that its own is derived from. If no force can be pulled back that far, it is not tried.
  std::shared_ptr<ForceTerm> term_to_try(const std::shared_ptr<ForceTerm>& term, const std::string& path) const {
    const GaugeField& root = gauge_of(*term, path);
    const bool blocked = term->has_force() && first_without_force(*field_served(*term, root), root) != nullptr;
    return blocked ? nullptr : term_on(term, root);
  }

  GaugeField& modifiable_root_of(const GaugeField& gauge) const {
    return **std::ranges::find_if(gauges_, [&](const auto& root) { return follows(gauge, *root); });
  }

  /// The first that it fits: that of an operator on all sites, or else spinors on the lattice of a gauge field.
  std::optional<Space> space_for(const Source& source) {
    constexpr int spinor = 12;
    std::vector<Space> spaces;
    for (const auto& [path, op] : all<Operator>()) spaces.push_back(physical_space_of(*op).with(Sites::all));
    for (const auto& gauge : gauges_) spaces.push_back({context_.backend(), gauge->link_space().lattice, spinor});
    for (const Space& space : spaces) {
      try {
        source.count(space);
        return space;
      } catch (const InputError&) {
        continue;
      }
    }
    return std::nullopt;
  }

 private:
  Context context_;
  Graph graph_;
  Gauges gauges_;
};

using FindingsByPath = std::map<std::string, Findings>;

void compare(const std::vector<Field>& got, const std::vector<Field>& wanted, const std::string& claim,
             Findings& findings) {
  for (std::size_t i = 0; i < std::min(got.size(), wanted.size()); ++i) {
    note(findings, {claim, deviation(got[i], wanted[i]), rounding_limit});
  }
}

/// Noise may be seeded from the bits of the links, so `other` gets the same ones. Derived links round as they like.
void compare_sources(Instance& other, Instance& own, const std::string& claim, FindingsByPath& findings) {
  for (const auto& [path, gauge] : own.all<GaugeField>()) {
    if (&root_of(*gauge) == gauge.get()) upload(other.all<GaugeField>().at(path)->modify(), download(gauge->links()));
  }
  for (const auto& [path, gauge] : own.all<DerivedGaugeField>()) {
    if (deviation(other.all<GaugeField>().at(path)->links(), gauge->links()) != 0) return;
  }
  for (const auto& [path, source] : own.all<Source>()) {
    const Source& twin = *other.all<Source>().at(path);
    const std::optional<Space> ours = own.space_for(*source);
    const std::optional<Space> theirs = other.space_for(twin);
    // A source that has failed may not even fill its field.
    if (!ours || !theirs || !std::ranges::all_of(findings[path], &Finding::holds)) continue;
    compare(results_of(twin, *theirs), results_of(*source, *ours), claim, findings[path]);
  }
}

void compare(Instance& other, Instance& own, const std::string& claim, FindingsByPath& findings) {
  for (const auto& [path, op] : own.all<Operator>()) {
    compare(results_of(*other.all<Operator>().at(path)), results_of(*op), claim, findings[path]);
  }
  for (const auto& [path, gauge] : own.all<DerivedGaugeField>()) {
    compare(results_of(*other.all<DerivedGaugeField>().at(path)), results_of(*gauge), claim, findings[path]);
  }
  for (const auto& [path, node] : own.all<ForceTerm>()) {
    const auto term = own.term_to_try(node, path);
    if (!term || !term->has_force()) continue;
    const auto twin = other.term_to_try(other.all<ForceTerm>().at(path), path);
    const Field got = force_of(*twin, other.gauge_of(*twin, path));
    findings[path].push_back({claim, deviation(got, force_of(*term, own.gauge_of(*term, path))), solver_limit});
  }
  compare_sources(other, own, claim, findings);
}

/// Whether a node is named, or is written directly within a task. Any other solver is a part of a larger one, or of a
/// term, and is tried through that.
bool stands_alone(const std::string& path) {
  return std::ranges::count(path, '/') == (path.starts_with("/tasks/") ? 3 : 2);
}

FindingsByPath verify_each(Instance& own) {
  FindingsByPath findings;
  const auto add = [&](const std::string& path, Findings found, const char* obstacle) {
    if (found.empty()) return own.context().log().note(text("{} is not tried: {}", path, obstacle));
    findings[path] = std::move(found);
  };
  std::vector<OperatorPtr> operators;
  for (const auto& [path, op] : own.all<Operator>()) {
    const bool covariant = std::ranges::none_of(gauge_nodes_of(Config(own.graph(), path)),
                                                [](const auto& gauge) { return in_fixed_gauge(*gauge); });
    findings[path] = verify_operator(op, own.gauges(), covariant);
    operators.push_back(op);
  }
  for (const auto& [path, gauge] : own.all<DerivedGaugeField>()) {
    findings[path] = verify_derived_gauge(*gauge, own.modifiable_root_of(*gauge), own.context());
  }
  for (const auto& [path, node] : own.all<ForceTerm>()) {
    const auto term = own.term_to_try(node, path);
    add(path, term ? verify_force_term(*term, own.gauge_of(*term, path), own.context()) : Findings{},
        "its links cannot pull a force back");
  }
  for (const auto& [path, source] : own.all<Source>()) {
    const std::optional<Space> space = own.space_for(*source);
    add(path, space ? verify_source(*source, *space) : Findings{}, "it fits no operator and no lattice of the job");
  }
  for (const auto& [path, solver] : own.all<Solver>()) {
    if (stands_alone(path))
      add(path, verify_solver(*solver, operators, own.graph()), "it takes no operator of the job");
  }
  return findings;
}

/// With halos in all directions, and on each other backend that can run the job.
void compare_elsewhere(Instance& own, ContextOptions options, const Job& job, FindingsByPath& findings) {
  options.log = std::make_shared<Log>();
  ContextOptions with_halos = options;
  with_halos.partition.forced_halos = {true, true, true, true};
  std::optional<Instance> forced;
  try {
    forced.emplace(with_halos, job);
  } catch (const InputError& error) {
    own.context().log().note("not tried with halos: " + error.faults().front().message);
  }
  if (forced) compare(*forced, own, "halos", findings);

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

void note(Findings& findings, const Finding& finding) {
  const auto known = std::ranges::find(findings, finding.claim, &Finding::claim);
  if (known == findings.end()) return findings.push_back(finding);
  if (std::isnan(finding.deviation) || finding.deviation > known->deviation) known->deviation = finding.deviation;
}

namespace {

void verify_job(const Job& job, const Options& options, const Processes& processes) {
  const ContextOptions setup = context_options(options, processes);
  Instance own(setup, job);
  FindingsByPath findings = verify_each(own);
  if (findings.empty()) {
    throw InputError(options.subject + " has no operator and no force term, derived gauge field or source to verify");
  }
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

}  // namespace

void verify_command(const Options& options, const Processes& processes) {
  with_first_job(read_campaign(options), [&](const Job& job) { verify_job(job, options, processes); });
}

}  // namespace trefoil::cli
