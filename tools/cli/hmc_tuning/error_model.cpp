#include "error_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "trefoil/core/error.hpp"

namespace trefoil::cli::hmc_tuning {
namespace {

/// Of the frequencies. It resolves the resonances of a trajectory of length 1.
constexpr double spacing = 1.5;
constexpr int most_frequencies = 200;
/// The mean square of the Hessian's eigenvalues, and the largest of them, over those of their mean. These are about the
/// values of a free gauge field.
constexpr double mode_spread = 1.5;
constexpr double fastest_mode = 2.5;
/// A pseudofermion's force is bilinear in its noise, so F^2 varies more than for Gaussian components: by this times
/// F^4 / freedoms. It is fitted to chains whose error is that bracket alone.
constexpr double excess_kurtosis = 14;

double frequency(std::size_t j) { return (j + 0.5) * spacing; }

double sum_of(const Matrix& matrix) {
  double sum = 0;
  for (const std::vector<double>& row : matrix) sum = std::accumulate(row.begin(), row.end(), sum);
  return sum;
}

/// The x between `low` and `high` from which a condition holds.
template <class Condition>
double threshold(double low, double high, double precision, const Condition& holds) {
  while (high > (1 + precision) * low) {
    const double middle = std::sqrt(low * high);
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// The amplitudes of S by frequency, if its first, second and fourth derivatives have the variances m1, m2 and m4. The
/// spectrum of dS/dt is taken as a gamma distribution, since that of an analytic function falls exponentially.
std::vector<double> amplitudes_for(double m1, double m2, double m4) {
  if (!(m1 > 0)) return {};
  const double width = m4 * m1 * m1 / (m2 * m2 * m2);
  const double shape = threshold(0.5, 30, 1e-3, [&](double a) {
    return (a + 2) * (a + 3) * (a + 4) * (a + 5) < width * std::pow(a * (a + 1), 2);
  });
  const double scale = std::sqrt(m2 / m1 / (shape * (shape + 1)));
  const double highest = scale * (shape + 6 + 4 * std::sqrt(shape + 6));
  std::vector<double> amplitudes(std::clamp<int>(std::fmin(highest / spacing, most_frequencies), 4, most_frequencies));
  double second = 0;
  for (std::size_t j = 0; j < amplitudes.size(); ++j) {
    const double x = frequency(j) / scale;
    amplitudes[j] = std::exp(((shape - 1) * std::log(x) - x) / 2) / frequency(j);
    second += std::pow(amplitudes[j] * frequency(j) * frequency(j), 2);
  }
  for (double& amplitude : amplitudes) amplitude *= std::sqrt(m2 / second);
  return amplitudes;
}

}  // namespace

ErrorModel::ErrorModel(Survey survey)
    : survey_(std::move(survey)), mean_stiffness_(sum_of(survey_.forces) / survey_.freedoms) {
  // The k-th derivative of a momentum has the variance w_k.
  const double w1 = mean_stiffness_;
  const double w2 = sum_of(survey_.rates) / survey_.freedoms;
  double w3 = 0;
  for (const TermFigures& term : survey_.terms) w3 += term.moments[2] / survey_.freedoms;
  const auto m2 = [&](std::size_t a, std::size_t b) { return 3 * survey_.rates[a][b] + w1 * survey_.forces[a][b]; };

  const std::size_t count = survey_.terms.size();
  std::size_t frequencies = 0;
  correlations_.assign(count, std::vector<double>(count));
  for (std::size_t a = 0; a < count; ++a) {
    const auto [f0, f1, f2, f3] = survey_.terms[a].moments;
    amplitudes_.push_back(amplitudes_for(f0, m2(a, a), 7 * f3 + 35 * f2 * w1 + 21 * f1 * w2 + f0 * w3));
    frequencies = std::max(frequencies, amplitudes_.back().size());
    for (std::size_t b = 0; b < count; ++b) {
      if (m2(a, b) != 0) correlations_[a][b] = m2(a, b) / std::sqrt(m2(a, a) * m2(b, b));
    }
  }
  for (std::vector<double>& amplitudes : amplitudes_) amplitudes.resize(frequencies);
}

Forecast::Forecast(const ErrorModel& model, const Plan& plan)
    : model_(model), level_of_(plan.level_of), levels_(plan.levels.size()) {
  double time = 0;
  advance(plan, 0, 1, time);
  apply_kicks();

  const Survey& survey = model.survey();
  std::vector<double> stiffness(levels_.size());
  step_seconds_ = moves_ * survey.move_seconds;
  for (std::size_t n = 0; n < levels_.size(); ++n) {
    const std::vector<Stage>& stages = plan.levels[n].scheme->stages;
    Timetable& level = levels_[n];
    level.shared = stages.front().kick != 0 ? 1 : 0;
    for (std::size_t term = 0; term < level_of_.size(); ++term) {
      if (level_of_[term] != static_cast<int>(n)) continue;
      const TermFigures& figures = survey.terms[term];
      step_seconds_ += (level.forces - level.shared) * figures.force_seconds;
      fixed_seconds_ += figures.fixed_seconds + level.shared * figures.force_seconds;
      stiffness[n] += figures.stiffness;
    }

    level.curvature = level.square = -1.0 / 24;
    level.residue = plan.levels[n].scheme->residue;
    double t = -0.5;
    double impulse = -0.5;
    for (const Stage& stage : stages) {
      impulse += stage.kick;
      level.curvature += stage.kick * t * t / 2;
      level.square += stage.drift * impulse * impulse / 2 - stage.kick * stage.gradient / 2;
      t += stage.drift;
    }
    // Each scheme is stable while a mode turns by less than this between two kicks.
    constexpr double largest_turn = 1.25;
    least_steps_ = std::max(least_steps_, survey.length * std::sqrt(stiffness[n]) * level.longest_drift / largest_turn);
  }
  // Even a weak force drives a mode that turns by pi in each of its steps.
  least_steps_ =
      std::max(least_steps_, survey.length * std::sqrt(fastest_mode * model.mean_stiffness_) / std::numbers::pi);
}

double Forecast::forces(std::size_t term, double steps) const {
  const Timetable& level = levels_[level_of_[term]];
  return steps * (level.forces - level.shared) + level.shared;
}

void Forecast::advance(const Plan& plan, std::size_t level, double length, double& time) {
  if (level == levels_.size()) {
    constexpr int most_moves = 1000000;
    if (++moves_ > most_moves)
      throw InputError("the inner levels take too many steps to be modelled; start from fewer");
    apply_kicks();
    time += length;
    return;
  }
  Timetable& table = levels_[level];
  const double step = length / plan.levels[level].steps;
  table.h2 += length * std::pow(step, 2);
  table.h4 += length * std::pow(step, 4);
  for (int n = 0; n < plan.levels[level].steps; ++n) {
    for (const Stage& stage : plan.levels[level].scheme->stages) {
      if (table.times.empty() || table.times.back() != time) {
        table.times.push_back(time);
        table.kicks.push_back(0);
      }
      table.kicks.back() += stage.kick * step;
      table.longest_drift = std::max(table.longest_drift, std::abs(stage.drift * step));
      if (stage.gradient != 0) {
        table.forces += 2;
      } else if (stage.kick != 0) {
        table.pending = true;
      }
      if (stage.drift != 0) advance(plan, level + 1, stage.drift * step, time);
    }
  }
}

void Forecast::apply_kicks() {
  for (Timetable& level : levels_) level.forces += std::exchange(level.pending, false) ? 1 : 0;
}

/// For S = sin(omega t) over one outermost step about t = 0: the sum over the kicks of dS/dt, less its integral.
std::vector<double> Forecast::quadrature_errors(const Timetable& level, double step) const {
  const std::size_t count = level.kicks.size();
  std::vector<double> now(count);
  std::vector<double> turn(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double cosine = std::cos(frequency(0) * step * (level.times[k] - 0.5));
    now[k] = level.kicks[k] * cosine;
    turn[k] = 4 * cosine * cosine - 2;
  }
  std::vector<double> before = now;
  std::vector<double> errors(model_.amplitudes_.front().size());
  for (std::size_t j = 0; j < errors.size(); ++j) {
    double sum = 0;
    for (std::size_t k = 0; k < count; ++k) {
      sum += now[k];
      before[k] = std::exchange(now[k], turn[k] * now[k] - before[k]);  // the cosine of the next frequency
    }
    errors[j] = frequency(j) * step * sum - 2 * std::sin(frequency(j) * step / 2);
  }
  return errors;
}

/// With the shadow Hamiltonian H + sum_a c_a S_a'' + Q, and Q = sum_ab M_ab F_a . F_b: twice what Q adds to its
/// variance. The part of Q that goes with H is conserved, and does not count.
double Forecast::bracket_variance(const Matrix& errors, double step) const {
  const Survey& survey = model_.survey();
  const std::size_t count = levels_.size();
  Matrix gram(count, std::vector<double>(count));
  for (std::size_t a = 0; a < level_of_.size(); ++a) {
    for (std::size_t b = 0; b < level_of_.size(); ++b) gram[level_of_[a]][level_of_[b]] += survey.forces[a][b];
  }
  const auto m = [&](std::size_t a, std::size_t b) {
    const Timetable& inner = levels_[std::max(a, b)];
    return step * step * inner.h2 * (a == b ? inner.square + inner.curvature : inner.curvature / 2);
  };
  Matrix product(count, std::vector<double>(count));  // gram M
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < count; ++b) {
      for (std::size_t c = 0; c < count; ++c) product[c][b] += gram[c][a] * m(a, b);
    }
  }
  // The forces' squares oscillate at twice the frequency of the links.
  const double omega = 2 * std::sqrt(mode_spread * model_.mean_stiffness_);
  const std::size_t j = std::min<std::size_t>(omega / spacing, errors.front().size() - 1);
  const double to_coefficient = -0.5 / (std::pow(frequency(j), 2) * std::sin(std::min(frequency(j) * step / 2, 2.5)));
  double trace = 0;
  double sum = 0;
  for (std::size_t a = 0; a < count; ++a) {
    trace += product[a][a];
    for (std::size_t b = 0; b < count; ++b) {
      const double with_total = std::accumulate(gram[b].begin(), gram[b].end(), 0.0);
      sum += product[a][b] * (2 * product[b][a] - 4 * to_coefficient * errors[a][j] * with_total);
    }
  }
  double excess = 0;
  double lumps = 0;  // The terms have the same low modes, so these add up as amplitudes.
  for (std::size_t a = 0; a < level_of_.size(); ++a) {
    if (!survey.terms[a].stochastic) continue;
    const double square = std::abs(m(level_of_[a], level_of_[a])) * survey.forces[a][a];
    excess += square * square;
    lumps += square * std::sqrt(std::max(0.0, survey.terms[a].lumpiness * survey.freedoms - excess_kurtosis));
  }
  return 2 * (mode_spread * sum - trace * trace + excess_kurtosis * excess + lumps * lumps) / survey.freedoms;
}

double Forecast::variance(double steps) const {
  const Survey& survey = model_.survey();
  const double step = survey.length / steps;
  Matrix errors;
  for (const Timetable& level : levels_) errors.push_back(quadrature_errors(level, step));

  // The errors of the steps cancel but for the ends, unless a frequency resonates with the step; then they add up.
  const double resolved = std::min(survey.length, 1.0);
  const double resonance = std::pow(step / resolved, 2) / 2;
  double quadrature = 0;
  double residues = 0;
  std::vector<double> parts(level_of_.size());
  std::vector<double> level_forces(levels_.size());
  for (std::size_t a = 0; a < parts.size(); ++a) level_forces[level_of_[a]] += std::sqrt(survey.forces[a][a]);
  for (std::size_t j = 0; j < errors.front().size(); ++j) {
    double power = 0;
    double residue = 0;
    for (std::size_t a = 0; a < parts.size(); ++a) {
      const Timetable& level = levels_[level_of_[a]];
      parts[a] = model_.amplitudes_[a][j] * errors[level_of_[a]][j];
      power += parts[a] * (parts[a] + 2 * std::inner_product(parts.begin(), parts.begin() + a,
                                                             model_.correlations_[a].begin(), 0.0));
      const double bracket = model_.amplitudes_[a][j] * level.residue * level.h4 * level_forces[level_of_[a]];
      residue += bracket * bracket;
    }
    const double sine = std::sin(frequency(j) * step / 2);
    const double kernel = 1 / (2 * sine * sine + resonance);
    quadrature += power * kernel * (1 + 2 * (survey.length - resolved) * resonance * kernel);
    residues += residue * std::pow(frequency(j), 6);
  }
  residues *= 2 * std::pow(step, 8) / survey.freedoms;
  // The brackets are only approximate, so their cancellation is trusted this far.
  constexpr double least_part = 0.1;
  return std::max(quadrature + bracket_variance(errors, step), least_part * quadrature) + residues;
}

double Forecast::steps_for(double wanted_variance) const {
  constexpr double most_steps = 100000;
  const auto suffices = [&](double steps) { return steps >= most_steps || variance(steps) <= wanted_variance; };
  double steps = least_steps_;
  if (suffices(steps)) return steps;
  while (!suffices(2 * steps)) steps *= 2;
  return threshold(steps, 2 * steps, 2e-3, suffices);
}

double acceptance_at(double variance) { return std::erfc(std::sqrt(variance / 8)); }

double variance_for(double acceptance) {
  return threshold(1e-9, 100, 1e-6, [&](double variance) { return acceptance_at(variance) < acceptance; });
}

double rms_at(double variance) { return std::sqrt(variance + variance * variance / 4); }

}  // namespace trefoil::cli::hmc_tuning
