// The kernels of service/quark_sources.hpp.
#include "gaussian_kernel.hpp"
#include "trefoil/field/philox.hpp"
#include "waves.hpp"

namespace trefoil::hadrons {
namespace {

using sdk::Cx;
using sdk::Site;

constexpr int any = -1;

int padded(int components) { return sdk::group_size(components) * sdk::group_count(components); }

/// An item is a component, which may be padding.
struct FillPattern {
  static constexpr int lanes = 1;

  sdk::Geometry geometry;
  int part;
  sdk::View<sdk::Double, 1> field;
  int components;
  TimeSlices slices;
  int spin, colour;
  bool noisy;
  RandomStream stream;

  TREFOIL_INLINE void operator()(Site<1> site, int component) const {
    constexpr double size = 1 / std::numbers::sqrt2;
    const auto point = geometry.point(site, part);
    const bool held = component < components && slices.has(point.x[time_direction] + geometry.origin[time_direction]) &&
                      (spin == any || component / 3 == spin) && (colour == any || component % 3 == colour);
    Cx<double> value{held ? 1.0 : 0.0, 0};
    if (held && noisy) {
      const auto u = uniform_pair(stream, geometry.global_position(point), spin == any ? component : component % 3);
      value = {u[0] > 0.5 ? size : -size, u[1] > 0.5 ? size : -size};
    }
    field.store(site, {{value}}, component);
  }
};

/// field(x) *= f_x(x) f_y(y) f_z(z) f_t(t), whose tables follow each other. An item is a group of components.
struct MultiplyByTables {
  static constexpr int lanes = 1;
  static constexpr int group = 4;

  sdk::Geometry geometry;
  int part;
  sdk::View<sdk::Double, group> field;
  const Cx<double>* tables;

  TREFOIL_INLINE void operator()(Site<1> site, int item) const {
    const auto point = geometry.point(site, part);
    Cx<double> factor{1, 0};
    const Cx<double>* table = tables;
    TREFOIL_UNROLL
    for (int d = 0; d < dimensions; ++d) {
      factor = factor * table[point.x[d]];
      table += geometry.extent[d];
    }
    field.store(site, factor * field.load(site, item), item);
  }
};

template <class Action>
void with_smearer(const Space& space, std::size_t fields, Precision precision, const Action& action) {
  const bool spinors = space.components % 12 == 0;
  if (space.components % 3 != 0 || precision == Precision::half || (precision == Precision::single && !spinors)) {
    throw std::invalid_argument("smearing has no kernel for this precision and " + to_string(space));
  }
  if (precision == Precision::single) return action(Smearer<sdk::Single, 12>(space, fields));
  spinors ? action(Smearer<sdk::Double, 12>(space, fields)) : action(Smearer<sdk::Double, 3>(space, fields));
}

class SdkSourceKernels final : public SourceKernels {
 public:
  void fill(const Field& field, const Pattern& pattern) const override {
    const Lattice& lattice = field.lattice();
    const int components = field.space().components;
    for (int part = 0; part < lattice.parts(); ++part) {
      const FillPattern kernel{sdk::Geometry(lattice),
                               part,
                               sdk::view<sdk::Double, 1>(field, part),
                               components,
                               pattern.slices,
                               pattern.spin.value_or(any),
                               pattern.colour.value_or(any),
                               pattern.noise.has_value(),
                               pattern.noise.value_or(RandomStream(0, ""))};
      sdk::for_each(field.backend(), {lattice.sites_in(part)}, padded(components), kernel);
    }
  }

  void multiply(const Field& field, const PlaneWave& wave, TimeSlices slices) const override {
    const Lattice& lattice = field.lattice();
    std::vector<Complex> tables;
    for (int d = 0; d < dimensions; ++d) append_wave(tables, lattice, d, wave.n[d], wave.origin);
    const std::span<Complex> times = std::span(tables).last(lattice.local()[time_direction]);
    for (int t = 0; t < std::ssize(times); ++t) {
      if (!slices.has(t + lattice.origin()[time_direction])) times[t] = 0;
    }
    const Scalars on_device(field.space().backend, tables);
    for (int part = 0; part < lattice.parts(); ++part) {
      const MultiplyByTables kernel{sdk::Geometry(lattice), part,
                                    sdk::view<sdk::Double, MultiplyByTables::group>(field, part),
                                    reinterpret_cast<const Cx<double>*>(on_device.data())};
      sdk::for_each(field.backend(), {lattice.sites_in(part)}, kernel.field.groups, kernel);
    }
  }

  void smear(Fields psi, const Field& links, const GaussianSteps& steps, std::optional<int> time) const override {
    require_space(psi, {links.space().backend, links.space().lattice, psi.space().components}, psi.size());
    with_smearer(psi.space(), psi.size(), steps.precision,
                 [&](auto smearer) { smearer.apply(psi, links, steps, time); });
  }

  std::size_t smear_workspace(const Space& space, std::size_t fields, const GaussianSteps& steps) const override {
    const MemoryPool& pool = space.backend->pool();
    const std::size_t others = pool.declared();
    std::size_t bytes = 0;
    with_smearer(space, fields, steps.precision, [&](const auto& /*smearer*/) { bytes = pool.declared() - others; });
    return bytes;
  }
};

TREFOIL_SERVICE(SourceKernels::service, SdkSourceKernels);

}  // namespace
}  // namespace trefoil::hadrons
