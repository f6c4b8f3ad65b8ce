#include "trefoil/gauge/open_boundary.hpp"

#include <algorithm>

#include "trefoil/core/config.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/link_derivative.hpp"

namespace trefoil {

bool has_open_boundaries(const Operator& op) {
  const auto* derivative = ability<LinkDerivative>(op);
  return derivative != nullptr && derivative->gauge().open();
}

double boundary_coefficient(const Config& config, std::string_view key, const GaugeField& gauge) {
  const double coefficient = config.find<double>(key).value_or(1);
  if (coefficient != 1 && !gauge.open())
    config.fail(key, "the links are periodic, and this acts only at an open boundary; remove it, or use open links");
  return coefficient;
}

void cut_time_links(const Field& links) {
  constexpr int link = GaugeField::components / dimensions;
  const Lattice& lattice = links.lattice();
  Coordinate last = lattice.origin();
  last[time_direction] = lattice.global()[time_direction] - 1;
  if (!lattice.find(last)) return;
  const std::int64_t sites = lexicographic({0, 0, 0, 1}, lattice.local());
  const std::int64_t first = volume(lattice.local()) - sites;
  std::vector<Complex> values(sites * GaugeField::components);
  download(links, values, first);
  for (std::int64_t n = 0; n < sites; ++n) std::fill_n(&values[(dimensions * n + time_direction) * link], link, 0);
  upload(links, values, first);
}

void clear_boundary_slices(const Field& field) {
  const Lattice& lattice = field.lattice();
  Coordinate slice = lattice.local();
  slice[time_direction] = 1;
  Space space = field.space();
  space.lattice = std::make_shared<Lattice>(slice);
  const Field zeros(space);
  for (const int t : {0, lattice.local()[time_direction] - 1}) {
    if (!on_boundary(lattice, lattice.origin()[time_direction] + t)) continue;
    set_zero(zeros);
    copy_box(field, {0, 0, 0, t}, zeros, {}, slice);
  }
}

void project_links(const GaugeKernels& kernels, const Field& links, const GaugeField& gauge) {
  kernels.project_to_su3(links);
  if (gauge.open()) cut_time_links(links);
}

}  // namespace trefoil
