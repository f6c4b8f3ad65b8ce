// The time slice at which a quark line starts anew, with a momentum and a smearing W.
#pragma once

#include "quarks.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil::hadrons {

class Sink {
 public:
  /// It reads these two keys, and `separation`. `quark` is the line that arrives.
  Sink(const Config& config, const QuarkPropagator& quark, const std::string& momentum_key,
       const std::string& smearing_key);

  int separation() const { return separation_; }
  const std::array<int, 3>& momentum() const { return momentum_; }

  /// b = W b on the slice, and 0 elsewhere. `origin` is that of the first source. Collective.
  void smear_slice(const Field& b, const Coordinate& origin) const;

  /// b = W exp(2 pi i (n + theta / 2) (x - origin) / L) b on the slice, and 0 elsewhere. Collective.
  void make_source(const Field& b, const Coordinate& origin, const Theta& theta) const;

  /// The temporary memory of either.
  std::size_t workspace() const;

 private:
  void apply(const Field& b, const PlaneWave& wave) const;

  Space space_;
  std::shared_ptr<const SourceKernels> kernels_;
  std::shared_ptr<const QuarkSmearing> smearing_;
  int separation_;
  std::array<int, 3> momentum_{};
};

}  // namespace trefoil::hadrons
