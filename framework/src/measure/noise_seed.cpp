#include "trefoil/measure/noise_seed.hpp"

#include "trefoil/core/format.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil {

NoiseSeed::NoiseSeed(const Config& config)
    : seed_(config.get<std::uint64_t>("seed")),
      gauge_(config.has("seed_from") ? config.node<GaugeField>("seed_from") : nullptr) {}

std::uint64_t NoiseSeed::value() const {
  if (!gauge_) return seed_;
  const Lattice& lattice = gauge_->links().lattice();
  std::array<Complex, GaugeField::components> links{};
  if (lattice.origin() == Coordinate{}) download(gauge_->links(), links);
  lattice.communicator().sum({reinterpret_cast<double*>(links.data()), 2 * links.size()});
  std::string digits = std::to_string(seed_);
  for (const Complex z : links) digits += text(" {:a} {:a}", z.real() + 0.0, z.imag() + 0.0);  // without a sign of zero
  return RandomStream(0, digits).purpose;
}

}  // namespace trefoil
