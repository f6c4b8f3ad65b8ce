// The variance of delta H and the time of a trajectory, for any nested integrator, from a survey of the forces.
//
// Along a trajectory, a term's action S is a stationary process. Its force F decorrelates with the distance that the
// links have moved, so the autocorrelations of S, F and the momenta obey
//
//   C_S'(t) = -C_F(t) integral_0^t C_P
//
// That gives the moments of the spectrum of S from the norms of F and its time derivatives, which are sums over all
// links, and so are precise after one measurement unless a few low modes make the force. The kicks of a level are a
// quadrature of dS/dt. Its error is known for each frequency, at any step. To it come the brackets F_a . F_b of the
// shadow Hamiltonian, for nearly Gaussian forces. Those of light quarks are not: low modes make lumps in them that come
// and go, and F^2 then varies hundreds of times as much. That part is measured.
#pragma once

#include <array>
#include <vector>

#include "trefoil/gauge/tunable_chain.hpp"

namespace trefoil::cli::hmc_tuning {

using Matrix = std::vector<std::vector<double>>;

/// What is measured of one term.
struct TermFigures {
  std::array<double, 4> moments{};  ///< |d^k F / dt^k|^2; all are 0 for a term without a force.
  double stiffness = 0;             ///< An estimate of the largest second derivative of its action.
  double lumpiness = 0;             ///< The variance of F^2 over its square, as the time slices show it.
  bool stochastic = false;          ///< Whether it has a pseudofermion.
  double force_seconds = 0;
  double fixed_seconds = 0;  ///< Of its heatbath and its action.
  double timing_noise = 0;   ///< Relative.
};

struct Survey {
  double freedoms;  ///< 8 for each link.
  double length;    ///< Of a trajectory.
  double move_seconds;
  std::vector<TermFigures> terms = {};
  Matrix forces = {};  ///< F_a . F_b
  Matrix rates = {};   ///< dF_a / dt . dF_b / dt
};

/// An integrator, but for the number of its outermost steps.
struct Plan {
  struct Level {
    const Scheme* scheme;
    int steps;  ///< 1 on the outermost level.
  };

  std::vector<Level> levels;
  std::vector<int> level_of;  ///< By term.
};

class ErrorModel {
 public:
  explicit ErrorModel(Survey survey);

  const Survey& survey() const { return survey_; }

 private:
  friend class Forecast;

  Survey survey_;
  double mean_stiffness_;  ///< The mean squared frequency of a link.
  Matrix amplitudes_;      ///< Of each term's action, by frequency.
  Matrix correlations_;    ///< Between the terms' actions.
};

/// What the model says of one plan. A number of outermost steps need not be whole.
class Forecast {
 public:
  /// The model has to outlive it. Throws an InputError if an outermost step has over a million link updates.
  Forecast(const ErrorModel& model, const Plan& plan);

  double seconds(double steps) const { return fixed_seconds_ + steps * step_seconds_; }
  double steps_in(double seconds) const { return (seconds - fixed_seconds_) / step_seconds_; }
  /// How often a trajectory takes the force of a term that has one.
  double forces(std::size_t term, double steps) const;

  /// Of delta H.
  double variance(double steps) const;
  /// With fewer, the integrator may be unstable.
  double least_steps() const { return least_steps_; }
  /// The fewest that are stable and keep to this variance.
  double steps_for(double wanted_variance) const;

 private:
  /// What a level does within an outermost step of length 1.
  struct Timetable {
    std::vector<double> times, kicks;
    double h2 = 0, h4 = 0;  ///< The means of its step's powers.
    double longest_drift = 0;
    int forces = 0;
    int shared = 0;  ///< 1 if the last force of a step is the first of the next.
    bool pending = false;
    double curvature = 0;  ///< The coefficient of h^2 {T, {T, S}} in the shadow Hamiltonian.
    double square = 0;     ///< That of h^2 F^2.
    double residue = 0;
  };

  void advance(const Plan& plan, std::size_t level, double length, double& time);
  void apply_kicks();
  std::vector<double> quadrature_errors(const Timetable& level, double step) const;
  double bracket_variance(const Matrix& errors, double step) const;

  const ErrorModel& model_;
  std::vector<int> level_of_;
  std::vector<Timetable> levels_;
  int moves_ = 0;
  double fixed_seconds_ = 0;
  double step_seconds_ = 0;
  double least_steps_ = 1;
};

/// For a Gaussian delta H whose mean is half its variance.
double acceptance_at(double variance);
double variance_for(double acceptance);
double rms_at(double variance);

}  // namespace trefoil::cli::hmc_tuning
