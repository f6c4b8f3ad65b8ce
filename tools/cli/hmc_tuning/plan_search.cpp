#include "plan_search.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/field/philox.hpp"

namespace trefoil::cli::hmc_tuning {
namespace {

/// Random changes of a plan. They are the same on every rank.
class Mutator {
 public:
  Mutator(const Survey& survey, const std::vector<Scheme>& schemes) : survey_(survey), schemes_(schemes) {}

  double uniform() { return uniform_pair({0, "tuning plan", draws_++}, 0, 0)[0]; }

  Plan near(Plan plan) {
    for (int changes = 1 + below(3); changes > 0; --changes) change(plan);
    return tidied(std::move(plan));
  }

  /// Without levels that have no force.
  Plan tidied(Plan plan) const {
    for (std::size_t term = 0; term < plan.level_of.size(); ++term) {
      if (!(survey_.terms[term].moments[0] > 0)) plan.level_of[term] = -1;
    }
    for (int level = std::ssize(plan.levels) - 1; level >= 0; --level) {
      if (std::ranges::count(plan.level_of, level) > 0) continue;
      plan.levels.erase(plan.levels.begin() + level);
      for (int& own : plan.level_of) own -= own > level ? 1 : 0;
    }
    std::ranges::replace(plan.level_of, -1, 0);
    plan.levels.front().steps = 1;
    return plan;
  }

 private:
  int below(std::size_t count) { return std::min<int>(uniform() * count, count - 1); }

  void change(Plan& plan) {
    constexpr std::size_t most_levels = 5;
    const int level = below(plan.levels.size());
    const Scheme* scheme = &schemes_[below(schemes_.size())];
    int& steps = plan.levels[level].steps;
    int& place = plan.level_of[below(plan.level_of.size())];
    switch (below(6)) {
      case 0:
      case 1:
        plan.levels[level].scheme = scheme;
        break;
      case 2:
        steps = below(2) == 0 ? steps + 1 : (2 * steps + 1) / 3;
        break;
      case 3:
        place = level;
        break;
      case 4:  // joins a level to the next
        if (level + 1 < std::ssize(plan.levels)) std::ranges::replace(plan.level_of, level, level + 1);
        break;
      default:  // gives a term a level of its own
        if (plan.levels.size() >= most_levels) break;
        const int at = level + below(2);
        plan.levels.insert(plan.levels.begin() + at, {scheme, 1});
        for (int& own : plan.level_of) own += own >= at ? 1 : 0;
        place = at;
    }
  }

  const Survey& survey_;
  const std::vector<Scheme>& schemes_;
  std::uint64_t draws_ = 0;
};

}  // namespace

Choice choice_of(const ErrorModel& model, const Plan& plan, const Goal& goal) {
  const Forecast forecast(model, plan);
  double steps = forecast.steps_for(goal.variance);
  if (goal.whole_steps) steps = std::ceil(steps);
  return {plan, steps, forecast.seconds(steps)};
}

Choice best_plan(const ErrorModel& model, const std::vector<Scheme>& schemes, const Plan& start, const Goal& goal,
                 int attempts) {
  // Of equally fast plans, that with the smaller error wins.
  const auto score = [&](const Choice& choice) {
    return choice.seconds * (1 + 0.01 * Forecast(model, choice.plan).variance(choice.steps) / goal.variance);
  };
  Mutator mutator(model.survey(), schemes);
  Choice best = choice_of(model, mutator.tidied(start), goal);  // Joining two terms may have emptied a level.
  Choice current = best;
  double least = score(best);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    // Each round cools down from the best plan so far.
    const int round = std::min(attempts, 1000);
    if (attempt % round == 0) current = best;
    const double temperature = 0.05 * (round - 1 - attempt % round) / 1000;
    const Plan plan = mutator.near(current.plan);
    const Forecast forecast(model, plan);
    double affordable = forecast.steps_in(current.seconds * (1 - temperature * std::log(mutator.uniform())));
    if (goal.whole_steps) affordable = std::floor(affordable + 1e-9);
    if (affordable < forecast.least_steps() || forecast.variance(affordable) > goal.variance) continue;
    current = choice_of(model, plan, goal);
    if (const double now = score(current); now < least) {
      least = now;
      best = current;
    }
  }
  return best;
}

}  // namespace trefoil::cli::hmc_tuning
