// Lets CG take over from a method whose preconditioner gains little, as multigrid does beyond the critical kappa.
//
// CG may be far slower still, and only trying tells. So each time that the method's steps have doubled, and it has been
// slow, CG gets a budget in proportion to the work so far. No clock enters, so a run stays reproducible.
#pragma once

#include "trefoil/krylov/fallback_method.hpp"

namespace trefoil::krylov {

/// How one source has fared.
struct Pace {
  int steps = 0;        ///< At the last judgement,
  double residual = 0;  ///< and |b - A x| then.
  bool was_slow = false;
  int budget = 0;  ///< The iterations that CG is due to get.
  int spent = 0;   ///< Those that it has taken.
};

class Fallback {
 public:
  static constexpr int whole_budget = 100000;

  /// A step of the method costs about `step_cost` iterations of CG.
  Fallback(const Binding& binding, double step_cost) : binding_(binding), step_cost_(step_cost) {}

  /// Notes the residual after so many steps, and sets the budget if CG is due.
  void judge(Pace& pace, int steps, double residual, double target) const;

  /// Goes on from the guesses in x, for at most `budget` iterations.
  std::vector<SolveResult> solve(Fields x, Fields b, const std::vector<double>& tolerances, int budget);

  double step_cost() const { return step_cost_; }
  std::size_t workspace(std::size_t sources) const;
  void forget() { lost_ = won_ = 0; }

 private:
  std::unique_ptr<Iterative> cg(int budget) const;
  bool has_few_sites() const;
  int brief_budget() const { return static_cast<int>(2 * step_cost_); }

  const Binding& binding_;
  double step_cost_;
  int lost_ = 0;  ///< The last budget that was not enough,
  int won_ = 0;   ///< and the last that was.
  bool warned_ = false;
};

}  // namespace trefoil::krylov
