// What `trefoil verify` does to fields. It works on the host, so as to share no kernel with what it checks.
#include <cmath>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/philox.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

using Colours = std::array<Complex, 3>;
using Rotation = std::array<Colours, 3>;  ///< By rows.

Complex gaussian_at(const Lattice& lattice, Coordinate x, int draw) {
  for (int d = 0; d < dimensions; ++d) x[d] = (x[d] + lattice.origin()[d] + lattice.global()[d]) % lattice.global()[d];
  const auto pair = gaussian_pair(RandomStream(0, "verify"), lexicographic(x, lattice.global()), draw);
  return {pair[0], pair[1]};
}

/// A product of SU(2) matrices in the three planes.
Rotation rotation_at(const Lattice& lattice, const Coordinate& x) {
  Rotation g{{{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}}};
  for (int plane = 0; plane < 3; ++plane) {
    const Complex a = gaussian_at(lattice, x, 2 * plane);
    const Complex b = gaussian_at(lattice, x, 2 * plane + 1);
    const double length = std::hypot(std::abs(a), std::abs(b));
    for (Colours& row : g) {
      const Complex first = row[plane];
      Complex& second = row[(plane + 1) % 3];
      row[plane] = (a * first + b * second) / length;
      second = (conj(a) * second - conj(b) * first) / length;
    }
  }
  return g;
}

/// Multiplies three numbers that lie `stride` apart by g, or by its complex conjugate.
void rotate(const Rotation& g, Complex* values, std::size_t stride, bool conjugate) {
  const Colours old{values[0], values[stride], values[2 * stride]};
  for (int row = 0; row < 3; ++row) {
    values[row * stride] = 0;
    for (int k = 0; k < 3; ++k) values[row * stride] += (conjugate ? conj(g[row][k]) : g[row][k]) * old[k];
  }
}

/// A copy in which `change` has had each local coordinate and its components.
Field changed(const Field& field, const std::function<void(const Coordinate&, std::span<Complex>)>& change) {
  const Space& space = field.space();
  std::vector<Complex> values = download(field);
  for (int n = 0; n < space.local_sites(); ++n) {
    const Coordinate x = space.sites == Sites::all ? coordinate_at(n, space.lattice->local())
                                                   : space.lattice->coordinate_of(space.first_part(), n);
    change(x, std::span(values).subspan(std::size_t{1} * n * space.components, space.components));
  }
  Field result(space);
  upload(result, values);
  return result;
}

}  // namespace

Field noise(const Space& space, int seed) {
  Field field(space);
  fill_gaussian(field, RandomStream(seed, "verify noise"));
  return field;
}

double deviation(const Field& got, const Field& wanted) {
  const std::vector<Complex> a = download(got);
  const std::vector<Complex> b = download(wanted);
  std::array<double, 2> squares{};
  for (std::size_t n = 0; n < a.size(); ++n) {
    squares[0] += std::norm(a[n] - b.at(n));
    squares[1] += std::norm(b[n]);
  }
  got.lattice().communicator().sum(squares);
  return squares[0] == 0 ? 0 : std::sqrt(squares[0] / squares[1]);
}

Field modulated(const Field& field, const Coordinate& shift) {
  return changed(field, [&](Coordinate x, std::span<Complex> values) {
    for (int d = 0; d < dimensions; ++d) x[d] += shift[d];
    const Complex phase = std::polar(1.0, std::arg(gaussian_at(field.lattice(), x, 0)));
    for (Complex& value : values) value *= phase;
  });
}

Field gauge_rotated(const Field& field) {
  return changed(field, [&](const Coordinate& x, std::span<Complex> values) {
    const Rotation g = rotation_at(field.lattice(), x);
    for (std::size_t first = 0; first < values.size(); first += 3) rotate(g, &values[first], 1, false);
  });
}

Field rotated_links(const Field& links) {
  const Lattice& lattice = links.lattice();
  return changed(links, [&](const Coordinate& x, std::span<Complex> u) {
    const Rotation here = rotation_at(lattice, x);
    for (int d = 0; d < dimensions; ++d) {
      Coordinate next = x;
      ++next[d];
      const Rotation there = rotation_at(lattice, next);
      for (int column = 0; column < 3; ++column) rotate(here, &u[9 * d + column], 3, false);
      for (int row = 0; row < 3; ++row) rotate(there, &u[9 * d + 3 * row], 1, true);
    }
  });
}

/// It is the traceless part of i (g - g^dagger), with g = U K^dagger.
Field force_of_overlap(const Field& k, const Field& links) {
  const std::vector<Complex> u = download(links);
  std::vector<Complex> values = download(k);
  for (std::size_t first = 0; first < values.size(); first += 9) {
    std::array<Complex, 9> g{};
    for (int n = 0; n < 9; ++n) {
      for (int c = 0; c < 3; ++c) g[n] += u[first + n - n % 3 + c] * conj(values[first + 3 * (n % 3) + c]);
    }
    const double third = -2 * (g[0] + g[4] + g[8]).imag() / 3;
    for (int n = 0; n < 9; ++n) {
      values[first + n] = Complex(0, 1) * (g[n] - conj(g[3 * (n % 3) + n / 3])) - (n % 4 == 0 ? third : 0);
    }
  }
  Field force(links.space());
  upload(force, values);
  return force;
}

RotatedLinks::RotatedLinks(GaugeField& gauge) : gauge_(gauge), original_(gauge.link_space()) {
  copy(original_, gauge.links());
  copy(gauge.modify(), rotated_links(original_));
}

RotatedLinks::~RotatedLinks() { copy(gauge_.modify(), original_); }

}  // namespace trefoil::cli
