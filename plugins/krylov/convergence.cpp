#include "convergence.hpp"

#include <cmath>
#include <limits>

#include "trefoil/blas.hpp"
#include "trefoil/format.hpp"

namespace trefoil {

Convergence::Convergence(OperatorPtr op, Field x, Field b, double tolerance, int patience)
    : op_(std::move(op)), x_(std::move(x)), b_(std::move(b)), tolerance_(tolerance), patience_(patience) {}

void Convergence::start(const Field& residual, bool guess) {
  reference_ = residual_ = std::sqrt(axpby_norm2(1.0, b_, 0.0, residual).read_real().front());
  if (guess) {
    measure(residual);
  } else {
    set_zero(x_);
  }
  if (reference_ == 0) reference_ = residual_;
  best_ = std::numeric_limits<double>::infinity();
  judge();
}

void Convergence::check(const Field& residual) {
  measure(residual);
  judge();
}

void Convergence::give_up(const std::string& reason) {
  if (!finished()) result_.failure = reason;
}

void Convergence::measure(const Field& residual) {
  op_->apply(residual, x_);
  residual_ = std::sqrt(axpby_norm2(1.0, b_, -1.0, residual).read_real().front());
}

void Convergence::judge() {
  constexpr double progress = 0.95;
  constexpr double rounding_floor = 1000;
  result_.true_residual = residual_ == 0 ? 0 : residual_ / reference_;
  result_.converged = result_.true_residual <= tolerance_;
  if (!std::isfinite(result_.true_residual)) {
    give_up("the residual is not finite; the source or the operator holds NaN, or overflows");
  } else if (residual_ < progress * best_) {
    best_ = residual_;
    checks_since_best_ = 0;
  } else if (++checks_since_best_ >= patience_) {
    const Precision precision = op_->space().precision;
    give_up(result_.true_residual < rounding_floor * epsilon(precision)
                ? text("the tolerance {:g} is beyond {} precision; raise it", tolerance_, name_of(precision))
                : "the residual has stopped falling; the operator may be singular, or need a finer `precision`");
  }
}

}  // namespace trefoil
