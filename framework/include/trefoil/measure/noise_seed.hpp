// The seed of a measurement's noise, which has to differ from one configuration to the next.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

/// It reads a node's keys `seed` and `seed_from`.
class NoiseSeed {
 public:
  explicit NoiseSeed(const Config& config);

  bool follows_links() const { return gauge_ != nullptr; }

  /// `seed`, mixed with the bits that the links of `seed_from` now have at the origin. Collective.
  std::uint64_t value() const;

 private:
  std::uint64_t seed_;
  std::shared_ptr<const GaugeField> gauge_;
};

}  // namespace trefoil
