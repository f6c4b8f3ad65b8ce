// Tunes an HMC: surveys its forces, searches the model for a splitting and a plan, and tries that in trajectories.
#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "experiments.hpp"
#include "plan_search.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"

namespace trefoil::cli {
namespace hmc_tuning {
namespace {

/// The changes of a plan that are tried: to rank a splitting, and to judge one.
constexpr int quick_search = 60;
constexpr int short_search = 1000;

/// A way to run the chain.
struct Setting {
  Terms terms;
  ErrorModel model;
  Choice choice;

  Forecast forecast() const { return {model, choice.plan}; }

  std::vector<TimeScale> time_scales() const {
    std::vector<TimeScale> scales;
    scales.reserve(choice.plan.levels.size());
    for (const auto& [scheme, steps] : choice.plan.levels) scales.push_back({*scheme, steps});
    scales.front().steps = static_cast<int>(choice.steps);
    return scales;
  }
};

/// The ratio of the true variance to the model's.
class Calibration {
 public:
  void add(double ratio, double samples) {
    sum_ += samples * ratio;
    samples_ += samples;
  }

  double factor() const { return sum_ / samples_; }
  /// Relative, of the rms.
  double uncertainty() const { return 1 / std::sqrt(2 * samples_); }

 private:
  double samples_ = 4;  ///< What the model alone is worth.
  double sum_ = samples_;
};

class ChainTuner {
 public:
  ChainTuner(const Tuning& tuning, std::size_t task)
      : tuning_(tuning),
        context_(tuning.graph.context()),
        log_(context_.log()),
        number_(task),
        task_(tuning.graph, text("/tasks/{}", task)),
        chain_(dynamic_cast<TunableChain&>(*tuning.graph.tasks()[task])),
        schemes_(chain_.schemes()),
        given_scales_(chain_.time_scales()),
        given_terms_(terms_of(tuning, task_, chain_)),
        variance_(variance_for(tuning.options.acceptance.value_or(0.8))),
        experiments_(tuning.graph, task_, chain_, given_terms_) {}

  Json run() {
    const Setting given = as_given();
    Setting rescaled = given;
    rescaled.choice = choice_of(given.model, given.choice.plan, {variance_, true});
    Json report = {{"given", describe("as given", given)}};

    Setting best = given;
    // A dear trajectory is worth a longer search.
    const int long_search = short_search * static_cast<int>(std::clamp(rescaled.choice.seconds / 4, 3.0, 20.0));
    best.choice = best_plan(best.model, schemes_, best.choice.plan, {variance_, false}, long_search);
    std::optional<Setting> unsplit = best;
    if (!search_splittings(best)) unsplit.reset();
    best.choice = best_plan(best.model, schemes_, best.choice.plan, {variance_, true}, long_search);

    const double gain = 1 - best.choice.seconds / rescaled.choice.seconds;
    const double noise = std::max(timing_noise(given), timing_noise(best));
    report.update({{"gain", gain}, {"timing_noise", noise}});
    log_.note(text("\nat the wanted acceptance, the job's own levels take {:.3g} s, and the best found take {:.3g} s",
                   rescaled.choice.seconds, best.choice.seconds));
    if (gain <= noise) {
      log_.note(text("that is within the timing noise of {:.0f}%, so only the outermost steps are set", 100 * noise));
      best = rescaled;
      unsplit.reset();
    }
    require_same_distribution(job_for(best));
    tuning_.save(tuning_.job.document);
    const std::optional<Setting> tried = confirm(best, std::move(unsplit), report["trials"]);
    if (!tried) {
      describe("not tried", best);
      log_.warn(text(
          "--seconds left no time for a whole, stable trajectory, so the job keeps its integrator; allow {:.0f} s more",
          std::ceil(trial_seconds(best, best.choice.steps))));
    }
    report["tuned"] = describe("tuned", tried.value_or(given));
    return report;
  }

 private:
  Setting as_given() {
    Plan plan;
    const std::vector<std::vector<std::string>> keys = chain_.term_keys();
    for (int level = 0; level < std::ssize(keys); ++level) {
      plan.levels.push_back({&given_scales_[level].scheme, level == 0 ? 1 : given_scales_[level].steps});
      plan.level_of.insert(plan.level_of.end(), keys[level].size(), level);
    }
    Survey survey = experiments_.survey(given_terms_);
    experiments_.require_equilibrium(given_terms_, survey);
    return {given_terms_, ErrorModel(std::move(survey)), {plan, static_cast<double>(given_scales_.front().steps), 0}};
  }

  /// The seconds of the budget, as all ranks see them.
  double left() const {
    double spent = clock_.seconds();
    context_.communicator().sum({&spent, 1});
    return tuning_.options.seconds - spent / context_.communicator().size();
  }

  /// Of a trial, whose energies take about a force of every term.
  static double trial_seconds(const Setting& setting, double steps) {
    double seconds = setting.forecast().seconds(steps);
    for (const TermFigures& term : setting.model.survey().terms) {
      seconds += term.force_seconds > 0 ? std::min(steps - 1, 6.0) * term.force_seconds : -term.fixed_seconds;
    }
    return seconds;
  }

  /// Relative, with each term weighted by the time of its force.
  static double timing_noise(const Setting& setting) {
    constexpr double least = 0.03;
    double sum = 0;
    double noise = 0;
    for (const TermFigures& term : setting.model.survey().terms) {
      sum += term.force_seconds;
      noise += term.force_seconds * term.timing_noise;
    }
    return std::max(least, noise / sum);
  }

  std::string changes(const Terms& before, const Terms& after) const {
    std::vector<std::string> labels;
    for (const Term& term : after) {
      const auto same = [&](const Term& other) { return other.name == term.name && other.node == term.node; };
      if (std::ranges::none_of(before, same)) labels.push_back(label_of(term, context_.registry()));
    }
    return join(labels, " and ");
  }

  /// The splitting from which interpolation promises the most, of those that have not been tried.
  std::optional<Setting> most_promising(const Setting& best, const std::set<std::string>& tried) const {
    std::optional<Setting> found;
    double least = 0.995 * best.choice.seconds;
    for (Resplit& resplit : resplits(tuning_, best.terms, best.model.survey())) {
      if (tried.contains(changes(best.terms, resplit.terms))) continue;
      Plan plan{best.choice.plan.levels, {}};
      for (const int origin : resplit.origins) plan.level_of.push_back(best.choice.plan.level_of[origin]);
      ErrorModel model(std::move(resplit.guess));
      // A new term pays only once it has found its level.
      const int attempts = resplit.terms.size() > best.terms.size() ? 4 * quick_search : quick_search;
      const Choice choice = best_plan(model, schemes_, plan, {variance_, false}, attempts);
      if (choice.seconds >= least) continue;
      least = choice.seconds;
      found = {std::move(resplit.terms), std::move(model), choice};
    }
    return found;
  }

  /// Measures one promising splitting after another, and keeps those that gain. It leaves the time for a trial.
  /// Returns whether it has kept any.
  bool search_splittings(Setting& best) {
    constexpr double least_gain = 0.985;
    constexpr int most_failures = 6;
    log_.note(text("\nwith these terms, the best levels take {:.3g} s", best.choice.seconds));
    std::set<std::string> tried;
    bool changed = false;
    for (int failures = 0; failures < most_failures; ++failures) {
      if (left() <= std::min(trial_seconds(best, best.choice.steps), tuning_.options.seconds / 2)) {
        log_.note("the search for a splitting ran out of --seconds");
        break;
      }
      std::optional<Setting> next = most_promising(best, tried);
      if (!next) break;
      const std::string what = *tried.insert(changes(best.terms, next->terms)).first;
      try {
        next->model = ErrorModel(experiments_.survey(next->terms));
        next->choice = best_plan(next->model, schemes_, next->choice.plan, {variance_, false}, short_search);
        const bool better = next->choice.seconds < least_gain * best.choice.seconds;
        log_.note(text("{} {}: {:.3g} s", better ? "+" : " ", what, next->choice.seconds));
        if (better) {
          best = std::move(*next);
          failures = -1;
          changed = true;
        }
      } catch (const InputError& error) {
        log_.note(text("  {}: {}", what, error.what()));
      } catch (const NotConverged& error) {
        log_.note(text("  {}: {}", what, error.what()));
      }
      experiments_.keep_only(best.terms);
    }
    return changed;
  }

  /// Runs trajectories, and after each sets the outermost steps by all that they have shown. A survey can miss the low
  /// modes that make an integrator unstable. So it saves and returns only a setting that has been stable with as few
  /// steps, and its first answer to an unstable one is `unsplit`, which has the job's own terms.
  std::optional<Setting> confirm(Setting& best, std::optional<Setting> unsplit, Json& trials) {
    constexpr double enough = 0.08;
    constexpr int most_unstable = 8;
    trials = Json::array();
    std::optional<Setting> tried;
    double least_steps = 1;
    double fewest_stable = std::numeric_limits<double>::infinity();
    for (int unstable = 0; calibration_.uncertainty() > enough && trial_seconds(best, best.choice.steps) <= left();) {
      if (run_trial(best, trials.emplace_back())) {
        fewest_stable = std::min(fewest_stable, best.choice.steps);
      } else if (++unstable > most_unstable) {
        throw NotConverged("the trials stay unstable with ever more steps; check the action, and thermalise the links");
      } else if (unsplit) {
        log_.note("going back to the job's own terms");
        best = *std::exchange(unsplit, std::nullopt);
        best.choice = best_plan(best.model, schemes_, best.choice.plan, {variance_, true}, short_search);
        fewest_stable = std::numeric_limits<double>::infinity();
        tried.reset();
      } else {
        least_steps = std::ceil(1.25 * best.choice.steps);
      }
      best.choice.steps =
          std::max(least_steps, std::ceil(best.forecast().steps_for(variance_ / calibration_.factor())));
      if (std::isfinite(fewest_stable)) tried.emplace(best).choice.steps = std::max(best.choice.steps, fewest_stable);
      tuning_.save(tried ? job_for(*tried).document : tuning_.job.document);
    }
    return tried;
  }

  /// Returns whether the trajectory was stable. It then calibrates the model.
  bool run_trial(const Setting& setting, Json& report) {
    const double expected = setting.forecast().variance(setting.choice.steps);
    std::string outcome;
    bool stable = false;
    report["steps"] = static_cast<int>(setting.choice.steps);
    try {
      const Trial trial = experiments_.trial(setting.terms, setting.choice.plan.level_of, setting.time_scales());
      outcome = text("delta H {:+.3f}, rms {:.3f} along the way, {:.3g} s", trial.delta_h, std::sqrt(trial.variance),
                     trial.seconds);
      report.update({{"delta_h", trial.delta_h}, {"rms", std::sqrt(trial.variance)}, {"seconds", trial.seconds}});
      stable = trial.variance < 25 * std::max(variance_, calibration_.factor() * expected);
      if (stable) calibration_.add(trial.variance / expected, trial.samples);
    } catch (const NotConverged& error) {
      outcome = error.what();
    }
    log_.note(text("trial of {} steps: {}{}", setting.choice.steps, outcome, stable ? "" : "; that is unstable"));
    return stable;
  }

  /// Logs the setting, and returns its report.
  Json describe(const char* title, const Setting& setting) const {
    const Forecast forecast = setting.forecast();
    const Survey& survey = setting.model.survey();
    const double variance = calibration_.factor() * forecast.variance(setting.choice.steps);
    const auto acceptance = [&](int sign) {
      return acceptance_at(variance * std::pow(1 + calibration_.uncertainty(), 2 * sign));
    };
    Json report = {{"seconds", forecast.seconds(setting.choice.steps)},
                   {"rms_delta_h", rms_at(variance)},
                   {"rms_uncertainty", calibration_.uncertainty()},
                   {"acceptance", acceptance(0)}};
    log_.note(text(
        "\n{}: {:.3g} s a trajectory, rms delta H {:.2g} to within {:.0f}%, acceptance {:.2f} ({:.2f} to {:.2f}){}",
        title, forecast.seconds(setting.choice.steps), rms_at(variance), 100 * calibration_.uncertainty(),
        acceptance(0), acceptance(1), acceptance(-1),
        setting.choice.steps < forecast.least_steps() ? "; it may be unstable" : ""));
    const std::vector<TimeScale> scales = setting.time_scales();
    for (int level = 0; level < std::ssize(scales); ++level) {
      log_.note(text("  {} x {}", scales[level].steps, scales[level].scheme.name));
      for (std::size_t n = 0; n < setting.terms.size(); ++n) {
        if (setting.choice.plan.level_of[n] != level) continue;
        const TermFigures& term = survey.terms[n];
        const double force = std::sqrt(8 * term.moments[0] / survey.freedoms);
        const std::string label = label_of(setting.terms[n], context_.registry());
        log_.note(force > 0 ? text("    {:<48} rms force {:.3g}, {:.3g} s each", label, force, term.force_seconds)
                            : "    " + label);
        report["terms"][setting.terms[n].name] = {
            {"forces", force > 0 ? std::lround(forecast.forces(n, setting.choice.steps)) : 0},
            {"force_rms", force},
            {"force_seconds", term.force_seconds},
            {"fixed_seconds", term.fixed_seconds}};
      }
    }
    return report;
  }

  Job job_for(const Setting& setting) const {
    Job tuned = tuning_.job;
    write_nodes(tuned.document, given_terms_, setting.terms);
    std::vector<Json> levels(setting.choice.plan.levels.size());
    for (std::size_t n = 0; n < setting.terms.size(); ++n) {
      const Term& term = setting.terms[n];
      levels[setting.choice.plan.level_of[n]].push_back(term.named ? Json(term.name) : term.node);
    }
    chain_.write(tuned.document["tasks"][number_], setting.time_scales(), levels);
    return tuned;
  }

  void require_same_distribution(const Job& tuned) const {
    const Graph built(context_, tuned);
    if (dynamic_cast<const TunableChain&>(*built.tasks()[number_]).distribution() != chain_.distribution())
      throw std::logic_error("the tuned job would sample another distribution, and is not written");
  }

  Stopwatch clock_;
  const Tuning& tuning_;
  Context& context_;
  Log& log_;
  std::size_t number_;
  Config task_;
  TunableChain& chain_;
  std::vector<Scheme> schemes_;
  std::vector<TimeScale> given_scales_;
  Terms given_terms_;
  double variance_;  ///< The wanted one.
  Experiments experiments_;
  Calibration calibration_;
};

}  // namespace
}  // namespace hmc_tuning

Json tune_chain(const Tuning& tuning, std::size_t task) {
  for (std::size_t earlier = 0; earlier < task; ++earlier) thermalise(tuning.graph, earlier);
  dynamic_cast<TunableChain&>(*tuning.graph.tasks()[task]).read_checkpoint();
  return hmc_tuning::ChainTuner(tuning, task).run();
}

}  // namespace trefoil::cli
