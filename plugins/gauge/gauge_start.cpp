// A gauge field that needs no file.
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "unit_matrices.hpp"

namespace trefoil {
namespace {

std::shared_ptr<const Lattice> lattice_of(const Config& config) {
  try {
    return distribute(config.get<Coordinate>("lattice"), config.context().partition());
  } catch (const InputError& error) {
    config.fail("lattice", error.what());
  }
}

class GaugeStart final : public GaugeField {
 public:
  explicit GaugeStart(const Config& config)
      : GaugeField(config.context().backend(), lattice_of(config),
                   config.find<bool>("open") == true ? TimeBoundary::open : TimeBoundary::periodic),
        kernels_(config.context().service<GaugeKernels>()),
        hot_(config.get<std::string>("start") == "hot"),
        seed_(config.get<std::uint64_t>("seed")) {}

  void load() override {
    hot_ ? fill_random(modify()) : fill_unit(modify());
    if (open()) cut_time_links(modify());
  }

 private:
  /// Orthonormalised Gaussian rows are distributed by the Haar measure.
  void fill_random(const Field& links) const {
    fill_gaussian(links, {seed_, "hot start"});
    kernels_->project_to_su3(links);
  }

  std::shared_ptr<const GaugeKernels> kernels_;
  bool hot_;
  std::uint64_t seed_;
};

TREFOIL_NODE("gauge_start", GaugeStart);

}  // namespace
}  // namespace trefoil
