#include "link_update.hpp"

#include <numbers>

#include "host_field.hpp"
#include "trefoil/field/philox.hpp"

namespace trefoil::reference {
namespace {

/// Re tr(U_d(x) staples) is the sum of the six plaquettes that hold this link.
Link staples(const HostField& u, const Coordinate& x, int d) {
  const auto product = [](const Link& a, const Link& b, const Link& c) -> Link { return a * b * c; };
  Link sum = Link::Zero();
  for (int e = 0; e < dimensions; ++e) {
    if (e == d) continue;
    const Coordinate below = shifted(x, e, -1);
    sum += product(u.link(shifted(x, d, 1), e), u.link(shifted(x, e, 1), d).adjoint(), u.link(x, e).adjoint());
    sum += product(u.link(shifted(below, d, 1), e).adjoint(), u.link(below, d).adjoint(), u.link(below, e));
  }
  return sum;
}

/// [a b; -b^* a^*] in rows and columns i and j.
Link embedded(Complex a, Complex b, int i, int j) {
  Link g = Link::Identity();
  g(i, i) = a;
  g(i, j) = b;
  g(j, i) = -std::conj(b);
  g(j, j) = std::conj(a);
  return g;
}

/// x0 with the weight sqrt(1 - x0^2) exp(alpha x0). `pair(n)` is the n-th pair of uniform numbers.
template <class Pair>
double draw_trace(double alpha, const Pair& pair) {
  for (int n = 1;; n += 2) {
    const auto [u, lot] = pair(n);
    if (alpha > 2) {
      const auto [v, angle] = pair(n + 1);
      const double delta = -(std::log(u) + std::log(v) * std::pow(std::cos(2 * std::numbers::pi * angle), 2)) / alpha;
      if (!(lot * lot > 1 - delta / 2)) return 1 - delta;
    } else {
      const double x0 = alpha > 0 ? 1 + std::log1p((1 - u) * std::expm1(-2 * alpha)) / alpha : 2 * u - 1;
      if (lot * lot <= 1 - x0 * x0) return x0;
    }
  }
}

}  // namespace

void update_links(const Field& links, const LinkUpdate& update) {
  const Lattice& lattice = links.lattice();
  const HostField old(links);
  std::vector<Complex> values = download(links);
  for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
    Coordinate x = coordinate_at(n, lattice.local());
    if (lattice.part_of(x) != static_cast<int>(update.parity)) continue;
    const Link around = staples(old, x, update.direction);
    Link u = old.link(x, update.direction);
    for (int d = 0; d < dimensions; ++d) x[d] += lattice.origin()[d];
    int use = 3 * update.direction;
    for (const auto& [i, j] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
      const auto pair = [&](int draw) {
        return uniform_pair(update.stream, lexicographic(x, lattice.global()), use + 12 * draw);
      };
      const Link w = u * around;
      const Complex a = w(i, i) + std::conj(w(j, j));
      const Complex b = w(i, j) - std::conj(w(j, i));
      const double k = std::hypot(std::abs(a), std::abs(b));
      const Link back = k > 0 ? embedded(std::conj(a) / k, -b / k, i, j) : Link::Identity();
      Link next = back;
      if (!update.overrelax) {
        const double x0 = draw_trace(update.beta * k / 3, pair);
        const double radius = std::sqrt(1 - x0 * x0);
        const double z = 2 * pair(0)[0] - 1;
        next = embedded({x0, radius * z}, std::polar(radius * std::sqrt(1 - z * z), 2 * std::numbers::pi * pair(0)[1]),
                        i, j);
      }
      u = next * Link(back * u);
      ++use;
    }
    std::copy_n(u.data(), 9, &values[n * GaugeField::components + 9 * update.direction]);
  }
  upload(links, values);
}

}  // namespace trefoil::reference
