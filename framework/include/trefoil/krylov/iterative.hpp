// All of an iterative method but its recurrence: batches, precisions, stopping, nested solvers and statistics.
//
// A method works in the node's precision on A dx = r, where r is the true residual scaled to norm 1. An update adds dx
// to x, recomputes the residual in the caller's precision, and restarts the method from it. One is due when the
// method believes that it has converged, when r has fallen as far as can be trusted, and at the limit of iterations.
#pragma once

#include <algorithm>

#include "trefoil/detail/fallback.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/batch.hpp"
#include "trefoil/krylov/convergence.hpp"

namespace trefoil::krylov {

/// The state of one source.
struct Source {
  Convergence convergence;
  Field r, dx;
  std::vector<Field> kept;  ///< The method's own vectors that outlast a call of `iterate`,
  Complex carried = 0;      ///< and its own number.
  double unit = 0;          ///< What r and dx have to be multiplied by.
  double rr = 1;            ///< |r|^2
  double largest_rr = 1;    ///< Since the last update.
  double estimate = 1;      ///< Of |b - A x|^2 / unit^2.
  int last_update = 0;
  bool due = false;  ///< Whether it needs an update. A method may ask for one.
  Pace pace = {};
};

using Batch = std::vector<Source*>;

inline std::vector<Field> kept(const Batch& batch, int index) {
  return gather(batch, [&](const Source* source) { return source->kept[index]; });
}

/// Sixteen bits are too few to add up hundreds of steps.
inline Space correction_space(const Space& space) { return space.with(std::max(space.precision, Precision::single)); }

/// The factor by which a recurrence in this precision can fall before it loses track of the true residual.
constexpr double trusted_fall(Precision precision) { return 100 * epsilon(precision); }

/// The factor by which the residual of CG falls between reliable updates, `steps` after the last one. An update costs
/// several steps, so unless the job states the factor, it waits while the steps are few and the solve is going well.
double reliable_fall(const Binding& binding, const Convergence& convergence, int steps);

class Iterative : public BoundSolver {
 public:
  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) final;
  std::size_t workspace(std::size_t sources) const final;
  void prepare() final;
  void forget() final;
  bool review(const Outcome& outcome) final;

  /// `solve`, as the later part of one that has already taken `done` iterations for each source.
  std::vector<SolveResult> resume(Fields x, Fields b, const SolveRequest& request, const std::vector<int>& done,
                                  bool writes_history);

 protected:
  static constexpr int default_limit = 100000;

  struct Traits {
    int kept = 0;                       ///< Fields per source, in Source::kept
    int temporary = 0;                  ///< and within `iterate`.
    int bounded_limit = default_limit;  ///< For a bounded solver without `max_iterations`.
    bool keeps_direction = false;       ///< Whether an update loses nothing, so that it follows `reliable_fall`.
  };

  /// The steps between restarts, of a node with that key.
  static int cycle_length(const Binding& binding) {
    return std::min(binding.config.get<int>("restart"), binding.config.get<int>("max_iterations"));
  }

  /// What a method needs of its preconditioner.
  enum class Need { nothing, linear, hermitian };

  Iterative(Binding binding, Traits traits);

  /// Takes one or more steps, and calls `record` for each step and source.
  virtual void iterate(const Batch& batch) = 0;

  /// Sets r and `unit` from the true b - A x.
  virtual void restart(Source& source, const Field& residual);

  /// `rr` is |r|^2, and `estimate` as in Source.
  void record(Source& source, double rr, double estimate, int iterations = 1) const;
  void record(const Batch& batch, const Scalars& rr, int iterations = 1) const;

  /// Binds the node's nested solver, if it has one, to `op`. Throws an InputError if the method cannot take it.
  void bind_preconditioner(const OperatorPtr& op, Need need = Need::nothing);

  /// K r, with the K of the n-th `bind_preconditioner`. Without one, it returns the fields of r themselves.
  std::vector<Field> precondition(const std::vector<Field>& r, std::size_t n = 0) const;

  /// Whether a fixed sequence of steps makes a solver `linear` or `hermitian`.
  bool stays_linear() const;
  bool stays_hermitian() const;

  /// A basis may stay much shorter than it is allowed to be. This takes the memory of a full one, which is the
  /// method's `temporary` fields, so that a job needs what was predicted, and finds out at once if it is short.
  void reserve_basis(const Batch& batch);

  /// A in, in new fields.
  std::vector<Field> apply(Fields in) const;
  /// y = a A x + b y, returning |y|^2.
  Scalars apply_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const;
  void count_applications(std::size_t count) const;

  const Binding& binding() const { return binding_; }
  Space space() const { return binding_.inner->space(); }
  int iterations_left(const Source& source) const { return limit_ - source.convergence.result().iterations; }

 private:
  std::vector<Field> new_fields(std::size_t count) const;
  void update(const Batch& batch);
  void fall_back(const Batch& batch);
  void finish_by_cg(Fields x, Fields b, const SolveRequest& request, std::vector<SolveResult>& results);
  template <class Measure>
  void restart_all(const Batch& batch, const Measure& measure);

  Binding binding_;
  Traits traits_;
  int limit_;
  std::vector<std::unique_ptr<BoundSolver>> preconditioners_;
  std::optional<Fallback> fallback_;
  std::vector<Pace> paces_;             ///< Of the sources of the last `resume`.
  mutable std::vector<Field> reserve_;  ///< For `precondition` and `apply`, until `iterate` returns.
  std::size_t largest_reserve_ = 0;
};

/// The node of an iterative method.
template <class Method>
class IterativeNode : public SolverNode<Method>, public Preconditionable {
 public:
  using SolverNode<Method>::SolverNode;

  std::unique_ptr<BoundSolver> bind_with(std::shared_ptr<const Solver> preconditioner, OperatorPtr op,
                                         Role role) const override {
    Settings settings = this->settings_;
    settings.nested = std::move(preconditioner);
    return std::make_unique<Method>(Binding(settings, std::move(op), role));
  }
};

}  // namespace trefoil::krylov
