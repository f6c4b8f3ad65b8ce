// Starts a solver from the best combination of its last solutions and the caller's guess: the one with the least error
// in the norm of A if A is positive, and with the least residual otherwise. A is applied afresh, so it may have changed
// in between.
#include <algorithm>
#include <cmath>

#include "projection.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {
namespace {

class Chronological final : public BoundSolver {
 public:
  explicit Chronological(const Binding& binding)
      : binding_(binding),
        depth_(binding.config.get<int>("depth")),
        solver_(binding.nested->bind(binding.op, binding.bounded ? Role::bounded : Role::verified)) {
    add_history();
  }

  std::size_t workspace(std::size_t sources) const override {
    const std::size_t further_histories = std::max<std::size_t>(sources, 1) - 1;
    return further_histories * depth_ * binding_.op->space().bytes() +
           std::max(solver_->workspace(sources), extrapolation_workspace());
  }

  void prepare() override { solver_->prepare(); }
  bool review(const Outcome& outcome) override { return solver_->review(outcome); }

  void forget() override {
    histories_.resize(1);
    histories_.front().length = 0;
    solver_->forget();
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, binding_.op->space(), b, binding_.op->space());
    SolverStatistics& statistics = *binding_.statistics;
    const SolverStatistics::Timer timer(statistics, x.size());
    reserve(b);
    const bool smooths = request.guess && binding_.bounded;  // A smoother goes on from exactly where it is told to.
    const bool extrapolates = !smooths && std::ranges::any_of(histories_, &History::length);
    for (std::size_t i = 0; extrapolates && i < x.size(); ++i) {
      if (!request.guess) set_zero(x[i]);
      extrapolate(x[i], b[i], histories_[i].solutions());
    }

    std::vector<SolveResult> results = solver_->solve(x, b, {request.tolerances, request.guess || extrapolates});
    for (std::size_t i = 0; i < x.size(); ++i) {
      statistics.iterations += results[i].iterations;
      if (results[i].failure.empty()) remember(x[i], histories_[i]);
    }
    statistics.record(results.front().iterations, results.front().true_residual);
    return results;
  }

 private:
  struct History {
    std::vector<Field> fields;
    std::size_t length = 0;

    /// Of unit norm, the newest first.
    Fields solutions() const { return std::span<const Field>(fields).first(length); }
  };

  void add_history() { histories_.push_back({make_fields(binding_.op->space(), depth_)}); }

  std::size_t extrapolation_workspace() const {
    return (depth_ + 1) * (2 * binding_.op->space().bytes() + binding_.op->workspace());
  }

  /// Takes the memory that full histories need, so that a job needs what was predicted, however few its solves are.
  void reserve(Fields b) {
    while (histories_.size() < b.size()) add_history();
    if (b.size() <= largest_batch_) return;
    for (; largest_batch_ < b.size(); ++largest_batch_) {
      const History& history = histories_[largest_batch_];
      occupy(std::span(history.fields).subspan(history.length), b.front());
    }
    occupy(make_fields(b.space(), extrapolation_workspace() / b.space().bytes()), b.front());
  }

  void remember(const Field& x, History& history) const {
    const double size = norm(x);
    if (size == 0) return;
    std::rotate(history.fields.begin(), history.fields.end() - 1, history.fields.end());
    history.length = std::min(history.length + 1, depth_);
    axpby(1 / size, x, 0.0, history.fields.front());
  }

  void extrapolate(const Field& x, const Field& b, Fields history) const {
    if (history.empty()) return;
    std::vector<Field> basis{history.front()};
    for (const Field& solution : history.subspan(1)) extend(basis, solution, 1);
    if (const double size = norm(x); size != 0) extend(basis, x, size);
    const auto images = make_fields(x.space(), basis.size());
    binding_.op->apply(images, basis);
    binding_.statistics->operator_applications += std::ssize(basis);
    combine(project(binding_.op->positive() ? basis : images, images, b), basis, 0.0, x);
  }

  /// Keeps the basis orthonormal: successive solutions are nearly parallel, and a Gram matrix would lose the digits in
  /// which they differ. `size` is the norm of `field`.
  static void extend(std::vector<Field>& basis, const Field& field, double size) {
    const Field v(field.space());
    copy(v, field);
    combine(-Coefficient(dots(basis, v)), basis, 1.0, v);
    const double rest = std::sqrt(combine(-Coefficient(dots(basis, v)), basis, 1.0, v).read_real().front());
    if (rest < 100 * epsilon(v.space().precision) * size) return;
    axpby(1 / rest, v, 0.0, v);
    basis.push_back(v);
  }

  Binding binding_;
  std::size_t depth_;
  std::unique_ptr<BoundSolver> solver_;
  /// By position in the batch. The first is no workspace, since the solvers of an action all keep theirs at once.
  std::vector<History> histories_;
  std::size_t largest_batch_ = 0;
};

class ChronologicalNode final : public SolverNode<Chronological> {
 public:
  using SolverNode::SolverNode;

  bool prefers_positive() const override { return settings_.nested->prefers_positive(); }
  std::optional<std::string> stated_criterion() const override { return settings_.nested->stated_criterion(); }
};

TREFOIL_NODE("chronological", ChronologicalNode);

}  // namespace
}  // namespace trefoil::krylov
