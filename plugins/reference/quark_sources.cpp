#include "trefoil/service/quark_sources.hpp"

#include <functional>
#include <numbers>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/philox.hpp"

namespace trefoil::reference {
namespace {

/// Replaces each number by change(global site, component, number).
void change_each(const Field& field, const std::function<Complex(const Coordinate&, int, Complex)>& change) {
  std::vector<Complex> values = download(field);
  const int components = field.space().components;
  for (std::int64_t n = 0; n < std::ssize(values); ++n) {
    const Coordinate x = global_coordinate(field.lattice(), n / components);
    values[n] = change(x, static_cast<int>(n % components), values[n]);
  }
  upload(field, values);
}

void gaussian_step(const Field& field, const HostField& u, const GaussianSteps& steps) {
  using Colour = Eigen::Vector3cd;
  const Lattice& lattice = field.lattice();
  const HostField psi(field);
  std::vector<Complex> values;
  for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
    const Coordinate x = coordinate_at(n, lattice.local());
    for (int first = 0; first < field.space().components; first += 3) {
      Colour sum(psi.at(x) + first);
      for (int d = 0; d < time_direction; ++d) {
        const Complex w = std::exp(Complex(0, -2 * std::numbers::pi * steps.momentum[d] / lattice.global()[d]));
        const Coordinate behind = shifted(x, d, -1);
        sum += steps.alpha * w * (u.link(x, d) * Colour(psi.at(shifted(x, d, +1)) + first));
        sum += steps.alpha * std::conj(w) * (u.link(behind, d).adjoint() * Colour(psi.at(behind) + first));
      }
      for (const Complex value : sum) values.push_back(value / (1 + 6 * steps.alpha));
    }
  }
  upload(field, values);
}

class TextbookSourceKernels final : public SourceKernels {
 public:
  void fill(const Field& field, const Pattern& pattern) const override {
    change_each(field, [&](const Coordinate& x, int component, Complex /*old*/) -> Complex {
      const int spin = component / 3;
      const int colour = component % 3;
      if (!pattern.slices.has(x[time_direction]) || pattern.spin.value_or(spin) != spin ||
          pattern.colour.value_or(colour) != colour) {
        return 0;
      }
      if (!pattern.noise) return 1;
      const auto [re, im] =
          uniform_pair(*pattern.noise, lexicographic(x, field.lattice().global()), pattern.spin ? colour : component);
      return Complex(re > 0.5 ? 1 : -1, im > 0.5 ? 1 : -1) / std::numbers::sqrt2;
    });
  }

  void multiply(const Field& field, const PlaneWave& wave, TimeSlices slices) const override {
    change_each(field, [&](const Coordinate& x, int /*component*/, Complex old) -> Complex {
      double turns = 0;
      for (int d = 0; d < dimensions; ++d) turns += wave.n[d] * (x[d] - wave.origin[d]) / field.lattice().global()[d];
      return slices.has(x[time_direction]) ? std::exp(Complex(0, 2 * std::numbers::pi * turns)) * old : 0;
    });
  }

  void smear(Fields psi, const Field& links, const GaussianSteps& steps, std::optional<int> /*time*/) const override {
    const HostField u(links);
    const Field rounded(psi.space().with(steps.precision));
    for (const Field& field : psi) {
      copy(rounded, field);
      for (int n = 0; n < steps.steps; ++n) gaussian_step(rounded, u, steps);
      copy(field, rounded);
    }
  }

  std::size_t smear_workspace(const Space& space, std::size_t /*fields*/,
                              const GaussianSteps& /*steps*/) const override {
    constexpr int link_components = 9 * dimensions;
    const Space widest{space.backend, space.lattice, std::max(space.components, link_components)};
    return space.bytes() + border_bytes(widest, 1);
  }
};

TREFOIL_SERVICE(SourceKernels::service, TextbookSourceKernels);

}  // namespace
}  // namespace trefoil::reference
