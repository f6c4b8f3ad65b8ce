#include "kernels.hpp"
#include "trefoil/sdk/wilson_force.hpp"

namespace trefoil::moebius {

void add_hop_force(const Field& force, const Field& links, Fields left, Fields right,
                   const std::array<Complex, 4>& boundary_phases) {
  const BorderedField bordered = with_border(links, 1);
  sdk::for_each_chunk(left.size(), [&](sdk::Chunk chunk) {
    const std::vector<Field> y = sdk::with_borders(left, chunk, 1);
    const std::vector<Field> x = sdk::with_borders(right, chunk, 1);
    const sdk::WilsonHopForce kernel(force, bordered, y, x, 0.5, boundary_phases);
    sdk::for_each(force.backend(), {force.lattice().sites_in(0)}, sdk::link_items, kernel);
  });
}

}  // namespace trefoil::moebius
