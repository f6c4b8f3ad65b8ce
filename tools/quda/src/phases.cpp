#include "phases.hpp"

#include <cmath>
#include <complex>
#include <numbers>

namespace trefoil_quda {
namespace {

constexpr double pi = std::numbers::pi;

double phase_of_determinant(const double* link) {
  const auto* u = reinterpret_cast<const std::complex<double>*>(link);
  return std::arg(u[0] * (u[4] * u[8] - u[5] * u[7]) - u[1] * (u[3] * u[8] - u[5] * u[6]) +
                  u[2] * (u[3] * u[7] - u[4] * u[6]));
}

double angle_between(double a, double b) { return std::abs(std::remainder(a - b, 2 * pi)); }

/// det = exp(3 i pi theta / L). Any of its three roots serves, since the links in SU(3) take up the rest.
double theta_of(double phase, int extent, double before) {
  constexpr double rounding = 1e-13;
  const double theta = phase * extent / (3 * pi);
  for (const double candidate : {before, std::round(theta) + 0.0}) {
    if (angle_between(3 * pi * candidate / extent, phase) <= rounding) return candidate;
  }
  return theta;
}

}  // namespace

Json Phases::boundary() const { return negated ? Json{0, 0, 0, 1} : Json(theta); }

void Phases::apply_to(Context& context) const {
  context.set_layout("link_theta", theta);
  context.set_layout("boundary", negated ? "signed_links" : "spread");
}

Phases find_phases(const double* const* links, const Coordinates& local, const Ranks& ranks, const Phases& before) {
  const std::size_t sites = std::size_t{1} * local[0] * local[1] * local[2] * local[3];
  std::array<double, 4> first{};
  for (int d = 0; d < 4; ++d) first[d] = phase_of_determinant(&given(links[d], "a direction of the links"));
  std::array last{phase_of_determinant(links[3] + 18 * (sites - 1))};
  ranks.broadcast(first, 0);
  ranks.broadcast(last, ranks.count() - 1);

  Phases phases{.negated = angle_between(first[3], last[0]) > pi / 2};
  for (int d = 0; d < 4; ++d) {
    if (std::isnan(first[d])) refuse("the links are not finite");
    phases.theta[d] = theta_of(first[d], local[d] * ranks.grid()[d], phases.negated ? 0 : before.theta[d]);
  }
  return phases;
}

}  // namespace trefoil_quda
