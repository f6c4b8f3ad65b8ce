#include "trefoil/service/covariant_shift.hpp"

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

class TextbookCovariantShift final : public CovariantShift {
 public:
  void apply(const Field& out, const Field& in, const Field& links, int direction, int step,
             Complex phase) const override {
    const HostField u(links);
    const HostField psi(in);
    std::vector<Complex> values;
    for (std::int64_t n = 0; n < volume(in.lattice().local()); ++n) {
      const Coordinate x = coordinate_at(n, in.lattice().local());
      const Coordinate y = shifted(x, direction, step);
      const Link link = step > 0 ? u.link(x, direction) : Link(u.link(y, direction).adjoint());
      for (int first = 0; first < in.space().components; first += 3) {
        const Eigen::Vector3cd moved = phase * link * Eigen::Vector3cd(psi.at(y) + first);
        values.insert(values.end(), moved.begin(), moved.end());
      }
    }
    upload(out, values);
  }
};

TREFOIL_SERVICE(CovariantShift::service, TextbookCovariantShift);

}  // namespace
}  // namespace trefoil::reference
