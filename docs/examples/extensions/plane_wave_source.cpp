// Field n is exp(i p x) in component n, with p_d = 2 pi momentum_d / L_d.
#include <numbers>

#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/measure/source.hpp"

namespace {

using namespace trefoil;

class PlaneWaveSource final : public SiteSource {
 public:
  explicit PlaneWaveSource(const Config& config) : momentum_(config.get<Coordinate>("momentum")) {}

  int count(const Space& space) const override { return space.components; }

 private:
  Formula formula(int number, const Space& space) const override {
    return [this, number, extents = space.lattice->global()](const Coordinate& x, std::span<Complex> b) {
      double turns = 0;
      for (int d = 0; d < dimensions; ++d) turns += static_cast<double>(momentum_[d]) * x[d] / extents[d];
      b[number] = std::polar(1.0, 2 * std::numbers::pi * turns);
    };
  }

  Coordinate momentum_;
};

TREFOIL_NODE("plane_wave_source", PlaneWaveSource);

}  // namespace
