#include "splitting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "../stack.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/gauge/rational_approximation.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::cli::hmc_tuning {
namespace {

constexpr double no_shift = std::numeric_limits<double>::infinity();
constexpr std::array range_roles{"shift", "cancelled_shift", "poles"};

/// Empty if the type has none.
std::string key_for(const char* role, const Json& node, const Registry& registry) {
  const std::vector<std::string> keys = keys_with(*registry.schema(node["type"]), "role", role);
  return keys.empty() ? "" : keys.front();
}

/// The type of a term that has both ends of its range.
std::string bounded_type(const Json& node, const Registry& registry) {
  const std::string shift = key_for("shift", node, registry);
  const std::string type = node["type"];
  return shift.empty() ? type : registry.schema(type)->at("properties")[shift].value("split_by", type);
}

/// Sets the term's range and ladder, if it has any.
void place_on_ladder(Term& term, const Config& config) {
  const Registry& registry = config.context().registry();
  if (const auto poles = key_for("poles", term.node, registry); !poles.empty()) {
    const std::optional<std::string> key = key_with(config, "node", "approximation");
    if (!key || !term.node[*key].is_string()) return;  // Two terms cannot share an inline node.
    const int degree = config.node<RationalApproximation>(*key)->degree();
    term.has_poles = true;
    term.lower = -1 - config.find<int>(poles + "/1").value_or(degree - 1);
    term.upper = -config.find<int>(poles + "/0").value_or(0);
  } else {
    const std::optional<double> shift = value_with_role<double>(config, "shift");
    const std::optional<std::string> key = key_with(config, "node", "operator");
    if (!shift || !key || !term.node[*key].is_string()) return;
    const auto operators = keys_with(*registry.schema(term.node["type"]), "node", "operator");
    // A shift cannot cut the ratio of two operators.
    if (std::ranges::count_if(operators, [&](const std::string& name) { return config.has(name); }) > 1) return;
    term.lower = *shift;
    term.upper = value_with_role<double>(config, "cancelled_shift").value_or(no_shift);
    if (term.lower < 0 || term.upper <= term.lower) return;
  }
  // Terms with other tolerances are on other ladders, so that no part of the action changes its tolerance.
  nlohmann::json shared = config.json();
  shared["type"] = bounded_type(term.node, registry);
  for (const char* role : range_roles) shared.erase(key_for(role, term.node, registry));
  for (const std::string& solver : keys_with(config, "node", "solver")) {
    if (config.has(solver) && !config.node<Solver>(solver)->stated_criterion()) shared.erase(solver);
  }
  term.ladder = shared.dump();
}

/// The positions of each ladder's terms, from light to heavy. A term that continues none starts a new one.
std::vector<std::vector<int>> ladders_of(const Terms& terms) {
  std::vector<int> rungs;
  for (int n = 0; n < std::ssize(terms); ++n) {
    if (!terms[n].ladder.empty()) rungs.push_back(n);
  }
  std::ranges::stable_sort(rungs, {}, [&](int n) { return std::tie(terms[n].ladder, terms[n].lower); });
  std::vector<std::vector<int>> ladders;
  for (const int n : rungs) {
    const auto below = std::ranges::find_if(ladders, [&](const std::vector<int>& ladder) {
      return terms[ladder.back()].ladder == terms[n].ladder && terms[ladder.back()].upper == terms[n].lower;
    });
    (below == ladders.end() ? ladders.emplace_back() : *below).push_back(n);
  }
  return ladders;
}

/// The changes of one ladder.
class Ladder {
 public:
  Ladder(const Tuning& tuning, const Terms& terms, const Survey& survey, std::vector<int> rungs)
      : job_(tuning.job.document),
        registry_(tuning.graph.context().registry()),
        terms_(terms),
        survey_(survey),
        rungs_(std::move(rungs)) {
    const Term& lightest = terms[rungs_.front()];
    if (lightest.lower == 0) mass_ = std::min(lightest.upper, 0.03);
    // Forces add up along a ladder, and their sum and the time of a solve are about powers of the mass.
    double force = force_of(rungs_.front()) / 2;
    for (const int n : rungs_) {
      knots_.push_back({position(terms[n].lower), force, survey.terms[n].force_seconds});
      force += force_of(n);
    }
    knots_.push_back({position(terms[rungs_.back()].upper), force, knots_.back().seconds / 3});
  }

  void add_resplits(std::vector<Resplit>& all) const {
    for (std::size_t i = 0; i < rungs_.size(); ++i) {
      const int n = rungs_[i];
      const Term& light = terms_[n];
      for (const double cut : cuts_within(light)) {
        Term first = ranged(light, light.lower, cut);
        first.name = unused_name(light.name);
        all.push_back(resplit({n}, {{n, first}, {n, ranged(light, cut, light.upper)}}));
      }
      if (i + 1 == rungs_.size()) break;
      const int m = rungs_[i + 1];
      const Term& heavy = terms_[m];
      // It takes the solver that suits the lighter mass. Any further one is for the heatbath, which has the heavier.
      Term joined = heavy;
      const std::vector<std::string> solvers = keys_with(*registry_.schema(light.node["type"]), "node", "solver");
      if (!solvers.empty() && light.node.contains(solvers[0])) {
        joined.node[solvers[0]] = light.node[solvers[0]];
      } else if (!solvers.empty()) {
        joined.node.erase(solvers[0]);
      }
      all.push_back(resplit({n, m}, {{m, ranged(joined, light.lower, heavy.upper)}}));
      for (const int stride : {-2, -1, 1, 2}) {
        const double cut = light.has_poles ? light.upper + stride : two_digits(light.upper * std::pow(1.5, stride));
        if (cut <= light.lower || cut >= heavy.upper) continue;
        all.push_back(resplit({n, m}, {{n, ranged(light, light.lower, cut)}, {m, ranged(heavy, cut, heavy.upper)}}));
      }
    }
  }

 private:
  struct Knot {
    double position, force, seconds;
  };

  static double two_digits(double value) { return Json::parse(text("{:.2g}", value)); }

  double force_of(int n) const { return std::sqrt(survey_.terms[n].moments[0]); }

  /// About the logarithm of the mass. No force comes from above the end of the spectrum, which is near 2.
  double position(double end) const {
    if (terms_[rungs_.front()].has_poles) return end;
    return std::log(end == no_shift ? 2 + 2 * terms_[rungs_.back()].lower : end + mass_);
  }

  double interpolated(double Knot::*figure, double end) const {
    const double x = position(end);
    const auto next = std::find_if(knots_.begin() + 1, knots_.end() - 1, [&](const Knot& k) { return k.position > x; });
    const Knot& a = *(next - 1);
    const Knot& b = *next;
    return a.*figure * std::pow(b.*figure / a.*figure, (x - a.position) / (b.position - a.position));
  }

  std::vector<double> cuts_within(const Term& term) const {
    std::vector<double> cuts;
    const double from = position(term.lower);
    for (const double part : {0.35, 0.65}) {
      const double x = std::lerp(from, position(term.upper), part);
      const double cut = term.has_poles ? std::round(x) : two_digits(std::exp(x) - mass_);
      if (cut > term.lower && cut < term.upper) cuts.push_back(cut);
    }
    return cuts;
  }

  Term ranged(Term term, double lower, double upper) const {
    term.key.clear();
    term.lower = lower;
    term.upper = upper;
    if (term.has_poles) {
      term.node[key_for("poles", term.node, registry_)] = {std::lround(-upper), std::lround(-lower - 1)};
      return term;
    }
    if (upper != no_shift) term.node["type"] = bounded_type(term.node, registry_);
    term.node[key_for("shift", term.node, registry_)] = lower;
    if (upper != no_shift) term.node[key_for("cancelled_shift", term.node, registry_)] = upper;
    return term;
  }

  std::string unused_name(const std::string& stem) const {
    for (int n = 2;; ++n) {
      std::string name = text("{}_{}", stem, n);
      if (!job_.at("nodes").contains(name) && std::ranges::count(terms_, name, &Term::name) == 0) return name;
    }
  }

  /// Each new term comes with the former one that it is scaled from.
  Resplit resplit(const std::vector<int>& removed, const std::vector<std::pair<int, Term>>& added) const {
    Resplit made{{}, {}, {survey_.freedoms, survey_.length, survey_.move_seconds}};
    std::vector<double> scales;
    const auto add = [&](int origin, const Term& term, double force, double time) {
      TermFigures figures = survey_.terms[origin];
      for (double& moment : figures.moments) moment *= force * force;
      figures.stiffness *= force;
      figures.force_seconds *= time;
      figures.fixed_seconds *= time;
      made.terms.push_back(term);
      made.origins.push_back(origin);
      made.guess.terms.push_back(figures);
      scales.push_back(force);
    };
    for (int n = 0; n < std::ssize(terms_); ++n) {
      if (std::ranges::count(removed, n) == 0) add(n, terms_[n], 1, 1);
      for (const auto& [origin, term] : added) {
        if (origin != n) continue;
        const double force = interpolated(&Knot::force, term.upper) - interpolated(&Knot::force, term.lower);
        add(n, term, force / force_of(n), interpolated(&Knot::seconds, term.lower) / survey_.terms[n].force_seconds);
      }
    }
    made.guess.forces = made.guess.rates = Matrix(scales.size(), scales);
    for (std::size_t a = 0; a < scales.size(); ++a) {
      for (std::size_t b = 0; b < scales.size(); ++b) {
        made.guess.forces[a][b] *= scales[a] * survey_.forces[made.origins[a]][made.origins[b]];
        made.guess.rates[a][b] *= scales[a] * survey_.rates[made.origins[a]][made.origins[b]];
      }
    }
    return made;
  }

  const Json& job_;
  const Registry& registry_;
  const Terms& terms_;
  const Survey& survey_;
  std::vector<int> rungs_;
  double mass_ = 0;  ///< A guess of the operator's own, which a shift adds to.
  std::vector<Knot> knots_;
};

}  // namespace

Terms terms_of(const Tuning& tuning, const Config& task, const TunableChain& chain) {
  const Json& job = tuning.job.document;
  const Stack stack = Stack::of(tuning.job, task.context().registry());
  Terms terms;
  for (const std::vector<std::string>& level : chain.term_keys()) {
    for (const std::string& key : level) {
      const Json& written = job.at(Json::json_pointer(task.path(key)));
      const Config config = task.of(key);
      Term& term = terms.emplace_back(Term{written.is_string() ? written.get<std::string>() : key, written.is_string(),
                                           job.at(Json::json_pointer(config.path())), key});
      // Another task needs its term as it is.
      if (term.named && std::ranges::find(stack.entries, term.name, &Stack::Entry::name)->users > 1) continue;
      place_on_ladder(term, config);
    }
  }
  return terms;
}

void write_nodes(Json& job, const Terms& before, const Terms& terms) {
  for (const Term& term : before) {
    if (term.named && std::ranges::count(terms, term.name, &Term::name) == 0) job["nodes"].erase(term.name);
  }
  for (const Term& term : terms) {
    if (term.named) job["nodes"][term.name] = term.node;
  }
}

std::string label_of(const Term& term, const Registry& registry) {
  std::vector<std::string> keys;
  for (const char* role : range_roles) {
    const std::string key = key_for(role, term.node, registry);
    if (term.node.contains(key)) keys.push_back(text("{} {}", key, term.node[key].dump()));
  }
  return keys.empty() ? term.name : text("{} ({})", term.name, join(keys, ", "));
}

std::vector<Resplit> resplits(const Tuning& tuning, const Terms& terms, const Survey& survey) {
  std::vector<Resplit> all;
  for (const std::vector<int>& rungs : ladders_of(terms)) Ladder(tuning, terms, survey, rungs).add_resplits(all);
  return all;
}

}  // namespace trefoil::cli::hmc_tuning
