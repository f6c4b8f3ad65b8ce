// What the two-point and three-point functions of mesons share. With the quarks' rotations R to the task's basis,
//
//   tr [Gamma R1 S1 R1 Gamma' gamma_5 (R2 S2 R2)^dagger gamma_5] = tr [A S1 B S2^dagger],
//   A = R2^dagger gamma_5 Gamma R1,   B = R1 Gamma' gamma_5 R2^dagger.
#pragma once

#include "quarks.hpp"
#include "spin.hpp"

namespace trefoil::hadrons {

inline constexpr const char* forward_key = "quarks/0";
inline constexpr const char* backward_key = "quarks/1";

using Momentum = std::array<double, 3>;

/// The three numbers at a key, or zeros if it is absent.
Momentum momentum_at(const Config& config, std::string_view key);

/// `second_sink_smearing`, or else `sink_smearing`.
std::shared_ptr<const QuarkSmearing> backward_smearing(const Config& config);

struct MesonChannel {
  /// `rotation` is that of the forward quark at the sink. Throws an InputError at `path` if the sources lack the spins
  /// that Gamma' needs.
  MesonChannel(const Quarks& quarks, const SpinMatrix& rotation, const NamedGamma& at_sink, const NamedGamma& at_source,
               const std::string& path);

  std::string name;
  SpinMatrix a;
  SpinMatrix b;  ///< It has a row for each spin of the sources: 4, or 1.
};

/// The forward quark's, less the backward quark's.
Theta meson_theta(const Quarks& quarks);

/// Noise sums over the sites of its slice, and so projects onto the difference of the two sources' momenta. Throws an
/// InputError unless that is `at_sink` + n for each n of `momenta`, which include the boundary's share.
void require_momenta_of_noise(const Config& config, const Quarks& quarks, const std::vector<Momentum>& momenta,
                              const Momentum& at_sink = {});

/// Noise stands for each site of its slice, and this factor makes its correlator an estimate of that of one point.
double meson_weight(const Quarks& quarks);

}  // namespace trefoil::hadrons
