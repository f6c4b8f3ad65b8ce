#include "meson.hpp"

#include <algorithm>

#include "trefoil/core/format.hpp"

namespace trefoil::hadrons {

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

double meson_weight(const Quarks& quarks) {
  if (!quarks.structure().noise) return 1;
  const Coordinate extents = quarks.space().lattice->global();
  return extents[time_direction] / (static_cast<double>(volume(extents)) * quarks.structure().samples);
}

}  // namespace trefoil::hadrons
