#include "search.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil::eigen {

Search::Search(OperatorPtr op, OperatorPtr inner, const SearchSettings& settings, SolverStatistics& statistics,
               Log& log)
    : op_(std::move(op)),
      inner_(std::move(inner)),
      settings_(settings),
      statistics_(statistics),
      log_(log),
      space_(inner_->space(), settings.shape, settings.seed),
      target_(std::max(settings.tolerance / 2, least_target())),
      fitting_(settings.largest_degree >= 3) {}

std::size_t Search::workspace(const Operator& op, const Operator& inner, const SearchSettings& settings) {
  const Operator& finest = settings.verified && op.space().precision > inner.space().precision ? op : inner;
  const std::size_t field = finest.space().bytes();
  const std::size_t block = settings.shape.block;
  const std::size_t expanding = (settings.shape.capacity + 4 * block) * field + block * finest.workspace();
  const std::size_t compressing = (settings.shape.capacity + block + settings.keep()) * field;
  const std::size_t measuring =
      (settings.keep() + block + 1) * field + (settings.count + 1) * op.space().bytes() + op.workspace();
  return std::max({expanding, compressing, measuring});
}

Spectrum Search::run() {
  const auto falls_short = [&](const Eigenpair& pair) { return !(pair.residual <= settings_.tolerance); };
  while (true) {
    const bool settled = converge(settings_.count) && (!settings_.verified || find_copies());
    Spectrum spectrum{measure(), norm_, ""};
    const bool accurate = std::ranges::none_of(spectrum.pairs, falls_short);
    if (!settled) {
      spectrum.failure = text("`max_restarts` is {}; raise it or `basis`{}", settings_.max_restarts,
                              settings_.shape.hermitian ? " or `chebyshev`" : "");
    } else if (accurate) {
      return spectrum;
    } else if (settings_.verified && target_ > least_target()) {
      target_ = std::max(target_ / 10, least_target());
      continue;
    } else if (settings_.verified && inner_->space().precision < op_->space().precision) {
      inner_ = op_;
      space_.restart(std::max(settings_.count, settings_.shape.block), op_->space().precision);
      target_ = std::max(settings_.tolerance / 2, least_target());
      continue;
    } else {
      spectrum.failure = text("the tolerance {:g} is beyond {} precision; raise it", settings_.tolerance,
                              name_of(inner_->space().precision));
    }
    if (settings_.verified) std::erase_if(spectrum.pairs, falls_short);
    return spectrum;
  }
}

/// Restarts until the first `count` estimates meet the target; false if the restarts run out first.
bool Search::converge(int count) {
  const auto map = [&](Fields out, Fields in) {
    polynomial_ ? polynomial_->apply(*inner_, out, in) : inner_->apply(out, in);
    statistics_.operator_applications += std::ssize(in) * (polynomial_ ? polynomial_->degree() : 1);
  };
  const auto rank = [&](Complex value) {
    if (polynomial_) return -value.real();
    return settings_.highest ? -position(value) : position(value);
  };
  while (true) {
    const int added = space_.expand(map);
    iterations_ += added;
    statistics_.iterations += added;
    const KrylovSpace::Survey survey = space_.compress(settings_.keep(), rank);
    if (!polynomial_) norm_ = std::max(norm_, survey.norm);

    double worst = 0;
    for (int i = 0; i < count; ++i) worst = std::max(worst, estimate(i));
    statistics_.record(iterations_, worst);
    if (log_.wants_progress()) log_.progress(text("eigensolver: restart {}, residual {:.1e}", restarts_, worst));
    fitting_ = fitting_ && worst > std::sqrt(target_);  // Halfway there, a new start no longer pays.
    if (worst <= target_) return true;
    if (restarts_ == settings_.max_restarts) return false;
    ++restarts_;
    if (fitting_) fit_polynomial(survey);
  }
}

/// Ritz values interlace the eigenvalues, so a window that starts at a later one never covers a wanted eigenvalue. As
/// they improve, the window grows and allows a higher degree. A new polynomial needs a new start, which pays only if
/// the degree about doubles.
void Search::fit_polynomial(const KrylovSpace::Survey& survey) {
  const int guards = std::max((settings_.keep() - settings_.count) / 2, settings_.shape.block);
  const double first = eigenvalue(0).real();
  const double last = eigenvalue(settings_.count + guards - 1).real();
  if (restarts_ == 1) {
    const double spread = survey.least_wanted.real() - first;
    far_ = survey.least_wanted.real() + std::copysign(survey.its_residual, spread) + spread / 100;
  }
  if (far_ == last) return;
  const Chebyshev candidate(first, last, far_, settings_.largest_degree);
  if (candidate.degree() < 2 * (polynomial_ ? polynomial_->degree() : 1)) return;
  polynomial_ = candidate;
  space_.restart(settings_.count + guards, inner_->space().precision);
}

/// A block of b vectors sees only b copies of an eigenvalue. While there may be more, this locks what has converged,
/// and converges one further pair from fresh noise.
bool Search::find_copies() {
  const int count = settings_.count;
  const double resolution = 4 * target_ * norm_;
  if (settings_.shape.block == 1 || !may_have_more_copies(resolution)) return true;

  // A locked vector improves no more, and the residuals of the copies may add up.
  target_ = std::max(target_ / 30, least_target());
  if (!converge(count)) return false;
  while (true) {
    std::vector<double> before(count);
    for (int i = 0; i < count; ++i) before[i] = position(eigenvalue(i));
    space_.lock(count);
    if (!converge(count + 1)) return false;
    double moved = 0;
    for (int i = 0; i < count; ++i) moved = std::max(moved, std::abs(position(eigenvalue(i)) - before[i]));
    if (moved <= resolution) return true;
  }
}

/// Further copies of the last wanted eigenvalue would change nothing.
bool Search::may_have_more_copies(double resolution) const {
  const double last = position(eigenvalue(settings_.count - 1));
  for (int i = 0; std::abs(position(eigenvalue(i)) - last) > resolution; ++i) {
    int copies = 0;
    for (int j = 0; j < settings_.count; ++j) copies += std::abs(eigenvalue(j) - eigenvalue(i)) <= resolution ? 1 : 0;
    if (copies >= settings_.shape.block) return true;
  }
  return false;
}

/// Rayleigh quotients and true residuals, in the caller's precision.
std::vector<Eigenpair> Search::measure() {
  std::vector<Eigenpair> pairs;
  const Field image(op_->space());
  for (int i = 0; i < settings_.count; ++i) {
    const Field ritz = space_.vector(i, target_ * norm_);
    const Field v(op_->space());
    axpby(1 / norm(ritz), ritz, 0.0, v);
    op_->apply(image, v);
    Complex value = dot(v, image).read().front() / norm2(v).read_real().front();
    if (op_->positive()) value.imag(0);
    const double residual = std::sqrt(axpby_norm2(-value, v, 1.0, image).read_real().front());
    pairs.push_back({value, v, residual == 0 ? 0 : residual / norm_});
  }
  statistics_.operator_applications += settings_.count;
  std::ranges::sort(pairs, {}, [&](const Eigenpair& pair) { return position(pair.value); });
  return pairs;
}

double Search::position(Complex value) const { return settings_.by_modulus ? std::abs(value) : value.real(); }

Complex Search::eigenvalue(int index) const {
  return polynomial_ ? polynomial_->inverse(space_.value(index).real()) : space_.value(index);
}

/// Of |A v - lambda v| / |A|. With a polynomial, errors within the window show in p(A) v by a factor of p(lambda) - 1
/// or more, and in A v by |A| or less.
double Search::estimate(int index) const {
  const double residual = space_.residual(index, target_ * norm_);
  const double scale = polynomial_ ? space_.value(index).real() - 1 : norm_;
  if (residual > scale) return 1;
  return residual == 0 ? 0 : residual / scale;
}

/// The estimates come from dense algebra in double, and are noise below 1e-14.
double Search::least_target() const { return std::max(epsilon(inner_->space().precision), 1e-14); }

}  // namespace trefoil::eigen
