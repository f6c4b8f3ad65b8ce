#include "kernels.hpp"
#include "trefoil/sdk/wilson_force.hpp"

namespace trefoil::moebius {

HopForce::HopForce(const Space& links) : plan_(sdk::shell_plan(links)) {}

void HopForce::add(const Field& force, const Field& links, Fields left, Fields right,
                   const std::array<Complex, 4>& boundary_phases) {
  sdk::for_each_chunk(left.size(), [&](sdk::Chunk chunk) {
    sdk::ShellSweep sweep(plan_);
    const sdk::WilsonHopFields fields(sweep, sdk::Shelled<9>(links), left.subspan(chunk.first, chunk.count),
                                      right.subspan(chunk.first, chunk.count));
    sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      sdk::for_each(force.backend(), range, sdk::link_items,
                    sdk::WilsonHopForce<Halos>(force, around, fields, 0.5, boundary_phases));
    });
  });
}

}  // namespace trefoil::moebius
