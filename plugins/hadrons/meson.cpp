#include "meson.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"

namespace trefoil::hadrons {

Momentum momentum_at(const Config& config, std::string_view key) {
  Momentum n{};
  for (int d = 0; d < time_direction; ++d) n[d] = config.find<double>(text("{}/{}", key, d)).value_or(0);
  return n;
}

std::shared_ptr<const QuarkSmearing> backward_smearing(const Config& config) {
  return smearing_at(config, config.has("second_sink_smearing") ? "second_sink_smearing" : "sink_smearing");
}

MesonChannel::MesonChannel(const Quarks& quarks, const SpinMatrix& rotation, const NamedGamma& at_sink,
                           const NamedGamma& at_source, const std::string& path)
    : name(at_sink.name + "," + at_source.name),
      a(adjoint(quarks[backward_key].rotation) * gamma5() * at_sink.matrix * rotation),
      b(quarks[forward_key].rotation * at_source.matrix * gamma5() * adjoint(quarks[backward_key].rotation)) {
  if (quarks.structure().spins == spins) return;
  constexpr double rounding = 1e-12;
  for (int row = 0; row < spins; ++row) {
    if (b[row].column == row && std::abs(b[row].value - b[0].value) < rounding) continue;
    throw InputError(path,
                     text(R"({} at the source needs a field for each spin; list "spin" in the source's `dilution`)",
                          at_source.name));
  }
  b.resize(1);
}

Theta meson_theta(const Quarks& quarks) {
  Theta theta{};
  std::ranges::transform(quarks[forward_key].node->theta(), quarks[backward_key].node->theta(), theta.begin(),
                         std::minus());
  return theta;
}

void require_momenta_of_noise(const Config& config, const Quarks& quarks, const std::vector<Momentum>& momenta,
                              const Momentum& at_sink) {
  constexpr double rounding = 1e-9;
  const auto forward = quarks[forward_key].node->source().structure(quarks.space()).noise_momentum;
  const auto backward = quarks[backward_key].node->source().structure(quarks.space()).noise_momentum;
  if (!forward || !backward) return;
  Momentum given{};
  std::ranges::transform(*forward, *backward, given.begin(), std::minus());
  for (Momentum needed : momenta) {
    std::ranges::transform(needed, at_sink, needed.begin(), std::plus());
    for (int d = 0; d < time_direction; ++d) {
      if (std::abs(std::remainder(needed[d] - given[d], quarks.space().lattice->global()[d])) < rounding) continue;
      config.fail("momenta",
                  text("the meson would have the momentum [{}, {}, {}] at the source, but the momenta of its two noise "
                       "sources differ by [{}, {}, {}], so the result would be noise; give each momentum a task, and a "
                       "first quark with that `momentum` in its source",
                       needed[0], needed[1], needed[2], given[0], given[1], given[2]));
    }
  }
}

double meson_weight(const Quarks& quarks) {
  if (!quarks.structure().noise) return 1;
  const Coordinate extents = quarks.space().lattice->global();
  return extents[time_direction] / (static_cast<double>(volume(extents)) * quarks.structure().samples);
}

}  // namespace trefoil::hadrons
