#include "sink.hpp"

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil::hadrons {

Sink::Sink(const Config& config, const QuarkPropagator& quark, const std::string& momentum_key,
           const std::string& smearing_key)
    : space_(quark.space()),
      kernels_(config.context().service<SourceKernels>()),
      smearing_(smearing_at(config, smearing_key)),
      separation_(config.get<int>("separation")) {
  const int times = space_.lattice->global()[time_direction];
  if (separation_ >= times) {
    config.fail("separation", text("the lattice has {} time slices; use at most {}", times, times - 1));
  }
  if (has_open_boundaries(*quark.dirac())) {
    const int start = quark.source().possible_times(space_).value_or(std::array{0, times - 2})[1];
    if (start + separation_ > times - 2) {
      config.fail("separation", text("from a source at t = {}, the sink would lie on or beyond an open boundary; use "
                                     "at most {}, or an earlier source",
                                     start, times - 2 - start));
    }
  }
  for (int d = 0; d < time_direction; ++d) momentum_[d] = config.get<int>(text("{}/{}", momentum_key, d));
  if (!smearing_) return;
  smearing_->require_fit(space_);
  require_periodic_space(quark.theta(), config.path(smearing_key));
}

void Sink::apply(const Field& b, const PlaneWave& wave) const {
  const int time = (wave.origin[time_direction] + separation_) % b.lattice().global()[time_direction];
  kernels_->multiply(b, wave, TimeSlices::only(time, b.lattice()));
  if (smearing_) smearing_->apply(b, time);
}

void Sink::smear_slice(const Field& b, const Coordinate& origin) const { apply(b, {.origin = origin}); }

void Sink::make_source(const Field& b, const Coordinate& origin, const Theta& theta) const {
  PlaneWave wave{.origin = origin};
  for (int d = 0; d < time_direction; ++d) wave.n[d] = momentum_[d] + theta[d] / 2;
  apply(b, wave);
}

std::size_t Sink::workspace() const {
  return std::max(SourceKernels::multiply_workspace(*space_.lattice), smearing_ ? smearing_->workspace(space_, 1) : 0);
}

}  // namespace trefoil::hadrons
