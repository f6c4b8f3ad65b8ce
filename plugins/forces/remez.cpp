// A best approximation of degree n meets x^p at 2 n + 1 nodes, and its relative error has one size at the 2 n + 2
// extrema beside them. Remez's exchange is done on the nodes, as Maehly proposed: that needs only interpolation, which
// a continued fraction does well enough in long double.
#include "remez.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <numbers>

namespace trefoil::forces {
namespace {

using Wide = long double;

/// Thiele's a_0 + (x - x_0) / (a_1 + (x - x_1) / (a_2 + ...)), which meets x^p at the nodes. For 0 < p < 1 every a_k is
/// positive, and all zeros and poles are negative.
class ContinuedFraction {
 public:
  /// The nodes are logarithms. Taking the least inverse difference first keeps rounding from growing.
  ContinuedFraction(const std::vector<double>& nodes, Wide power) {
    for (const Wide u : nodes) terms_.push_back({std::exp(u), std::exp(power * u)});
    for (auto term = terms_.begin(); term != terms_.end(); ++term) {
      std::iter_swap(term,
                     std::ranges::min_element(term, terms_.end(), {}, [](const Term& t) { return std::abs(t.a); }));
      for (auto later = term + 1; later != terms_.end(); ++later)
        later->a = (later->x - term->x) / (later->a - term->a);
    }
  }

  /// The numerator and the denominator.
  std::array<Wide, 2> parts(Wide x) const {
    std::array<Wide, 2> tail{terms_.back().a, 1};
    for (auto term = terms_.rbegin() + 1; term != terms_.rend(); ++term)
      tail = {term->a * tail[0] + (x - term->x) * tail[1], tail[0]};
    return tail;
  }

  Wide operator()(Wide x) const { return parts(x)[0] / parts(x)[1]; }

  /// The r at which one of the parts vanishes for x = -r, descending. Neighbours differ by far more than a step.
  std::vector<double> roots(int part, Wide reach) const {
    constexpr Wide step = 1.01;
    const auto value = [&](Wide r) { return parts(-r)[part]; };
    std::vector<double> found;
    const auto steps = static_cast<int>(2 * std::log(reach) / std::log(step));
    Wide r = reach * step;
    for (int n = 0; n < steps && found.size() < terms_.size() / 2; ++n) {
      r /= step;
      if ((value(r) < 0) == (value(r / step) < 0)) continue;
      found.push_back(static_cast<double>(
          boost::math::tools::bisect(value, r / step, r, boost::math::tools::eps_tolerance<Wide>()).first));
    }
    return found;
  }

 private:
  struct Term {
    Wide x, a;
  };
  std::vector<Term> terms_;
};

struct Extremum {
  double u, size;
};

/// Of |1 - f(x) / x^power| over u = log x: at both ends, and between the nodes.
template <class Function>
std::vector<Extremum> extrema(const Function& f, Wide power, const std::vector<double>& nodes, double edge) {
  constexpr int bits = 12;
  const auto size = [&](Wide u) { return static_cast<double>(std::abs(1 - f(std::exp(u)) * std::exp(-power * u))); };
  std::vector<Extremum> found{{-edge, size(-edge)}};
  for (std::size_t n = 1; n < nodes.size(); ++n) {
    const auto place = [&](double share) { return std::lerp(nodes[n - 1], nodes[n], share); };
    const auto [share, least] =
        boost::math::tools::brent_find_minima([&](double s) { return -size(place(s)); }, 0.0, 1.0, bits);
    found.push_back({place(share), -least});
  }
  found.push_back({edge, size(edge)});
  return found;
}

/// One of Newton's steps towards equal extrema. A node u_j contributes about log |tanh((u - u_j) / 4)| to the logarithm
/// of the error at u. No node goes more than half way to an extremum.
void move_nodes(std::vector<double>& nodes, const std::vector<Extremum>& peaks) {
  const auto count = std::ssize(nodes);
  Eigen::MatrixXd slopes = Eigen::MatrixXd::Ones(count + 1, count + 1);
  Eigen::VectorXd logarithms(count + 1);
  for (int i = 0; i <= count; ++i) {
    logarithms[i] = std::log(peaks[i].size);
    for (int j = 0; j < count; ++j) slopes(i, j) = 0.5 / std::sinh((peaks[i].u - nodes[j]) / 2);
  }
  const Eigen::VectorXd moves = slopes.partialPivLu().solve(logarithms);
  double share = 1;
  for (int j = 0; j < count; ++j)
    share = std::min(share, 0.5 * std::abs((peaks[moves[j] > 0 ? j + 1 : j].u - nodes[j]) / moves[j]));
  for (int j = 0; j < count; ++j) nodes[j] += share * moves[j];
}

/// The best nodes are Chebyshev's on a narrow interval, and are evenly spaced on a wide one.
std::vector<double> first_nodes(int count, double edge) {
  std::vector<double> nodes(count);
  for (int n = 0; n < count; ++n) {
    const double even = (2.0 * n + 1) / count - 1;
    nodes[n] = edge * std::lerp(std::sin(std::numbers::pi / 2 * even), even, edge / (edge + 8));
  }
  return nodes;
}

/// For u = log x within [-edge, edge]. It returns the largest error.
double level_nodes(std::vector<double>& nodes, double power, double edge) {
  constexpr int most_steps = 60;
  constexpr double level = 0.99;
  constexpr double rounding = 1e-16;
  for (int step = 0;; ++step) {
    const std::vector<Extremum> peaks = extrema(ContinuedFraction(nodes, power), power, nodes, edge);
    const auto [least, most] = std::ranges::minmax(peaks, {}, &Extremum::size);
    if (least.size > level * most.size || most.size < rounding || step == most_steps) return most.size;
    move_nodes(nodes, peaks);
  }
}

}  // namespace

std::optional<PowerApproximation> remez(double exponent, const std::array<double, 2>& interval, double error) {
  constexpr int largest_degree = 60;
  const double power = std::abs(exponent);
  const double edge = std::log(interval[1] / interval[0]) / 2;
  const double centre = std::sqrt(interval[0] * interval[1]);
  for (int degree = 1; degree <= largest_degree; ++degree) {
    std::vector<double> nodes = first_nodes(2 * degree + 1, edge);
    if (!(level_nodes(nodes, power, edge) <= error)) continue;

    const ContinuedFraction fraction(nodes, power);
    const Wide reach = std::exp(edge) * 1e20;
    RationalFunction f{1, fraction.roots(0, reach), fraction.roots(1, reach)};
    if (std::ssize(f.zeros) != degree || std::ssize(f.shifts) != degree) break;
    f.factor = static_cast<double>(fraction(1) / f(1));
    const auto rounded = [&](Wide x) { return f(static_cast<double>(x)); };
    const double reached = std::ranges::max(extrema(rounded, power, nodes, edge), {}, &Extremum::size).size;
    if (!(reached <= error)) continue;
    f.factor *= std::pow(centre, power);
    for (std::vector<double>* roots : {&f.zeros, &f.shifts}) {
      for (double& root : *roots) root *= centre;
    }
    return PowerApproximation{exponent > 0 ? f : reciprocal(f), reached};
  }
  return std::nullopt;
}

RationalFunction reciprocal(const RationalFunction& f) { return {1 / f.factor, f.shifts, f.zeros}; }

}  // namespace trefoil::forces
