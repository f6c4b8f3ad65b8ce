#include "relaxation.hpp"

#include <algorithm>
#include <cmath>

#include "coarsening.hpp"
#include "even_odd.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::multigrid {
namespace {

/// Makes v orthogonal to an orthonormal basis, and of norm 1. Returns false if nothing is left of it.
bool orthonormalise_against(Fields basis, const Field& v) {
  const double square =
      (basis.empty() ? norm2(v) : combine(-Coefficient(dots(basis, v)), basis, 1.0, v)).read_real().front();
  if (!(square > 0) || !std::isfinite(square)) return false;
  axpby(1 / std::sqrt(square), v, 0.0, v);
  return true;
}

}  // namespace

Relaxation::Relaxation(OperatorPtr op, const Solver& solver)
    : whole_(std::move(op)), working_(schur_or_whole(whole_)), solver_(solver.bind(working_, Role::bounded)) {}

Relaxation::Relaxation(OperatorPtr op, std::unique_ptr<BoundSolver> inverse)
    : whole_(std::move(op)), working_(schur_or_whole(whole_)), solver_(std::move(inverse)), inverts_(true) {}

std::size_t Relaxation::workspace() const {
  return setup_batch * whole_->space().bytes() + working_->space().bytes() + solver_->workspace(setup_batch);
}

void Relaxation::relax(Fields vectors, const std::function<void(std::size_t)>& progress) const {
  constexpr double least_residual = 1e-8;  // For a heavy quark, or a solver that states no limit.
  const bool on_odd_sites = working_ != whole_;
  const std::vector<Field> known =
      on_odd_sites ? restrict_to(Parity::odd, vectors) : std::vector(vectors.begin(), vectors.end());
  // Repeated relaxation would turn all vectors into the lowest mode.
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (orthonormalise_against(std::span(known).first(i), known[i])) continue;
    fill_gaussian(known[i], RandomStream(0, "multigrid replacement", i));
  }

  const Field zero(working_->space());
  set_zero(zero);
  solver_->prepare();
  for (std::size_t first = 0; first < vectors.size(); first += setup_batch) {
    progress(first);
    const std::size_t count = batch_of(known, first).size();
    const auto whole = make_fields(whole_->space(), count);
    const auto x = on_odd_sites ? restrict_to(Parity::odd, whole) : whole;
    if (inverts_) {
      solver_->solve(x, batch_of(known, first));
    } else {
      copy(x, batch_of(known, first));
      solver_->solve(x, std::vector(count, zero), {.tolerances = {least_residual}, .guess = true});
    }
    solver_->forget();
    if (on_odd_sites) complete_even_sites(*whole_, whole);
    const std::vector<double> squares = norm2(whole).read_real();
    for (std::size_t i = 0; i < count; ++i) {  // An exact solve leaves nothing, and then the old vector is as good.
      if (squares[i] > 0) axpby(1 / std::sqrt(squares[i]), whole[i], 0.0, vectors[first + i]);
    }
  }
}

}  // namespace trefoil::multigrid
