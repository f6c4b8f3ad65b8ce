// Operators of another kind than Wilson's, as a third party might write them: in double only, without even-odd blocks,
// and on three components. `staggered` has gamma_5 = the parity of a site, and `laplace` has gamma_5 = 1.
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::test {
namespace {

/// A field with a border of one site, on the host.
class Bordered {
 public:
  explicit Bordered(const Field& field) : bordered_(with_border(field, 1)), values_(download(bordered_.field)) {}

  const Complex* at(Coordinate x) const {
    const Coordinate& extents = bordered_.field.lattice().local();
    for (int d = 0; d < dimensions; ++d) x[d] = (x[d] + bordered_.margin[d] + extents[d]) % extents[d];
    return &values_[lexicographic(x, extents) * bordered_.field.space().components];
  }

 private:
  BorderedField bordered_;
  std::vector<Complex> values_;
};

class ToyStencil final : public Operator, public Stencil {
 public:
  explicit ToyStencil(const Config& config)
      : gauge_(config.node<GaugeField>("gauge")),
        staggered_(config.get<std::string>("form") == "staggered"),
        mass_(config.get<double>("mass")),
        hop_error_(config.get<double>("hop_error")) {}

  Space space() const override { return {gauge_->links().space().backend, gauge_->links().space().lattice, 3}; }
  Chirality chirality() const override { return {3, staggered_}; }
  Origin origin() const override {
    return {gauge_.get(), gauge_->version(), staggered_ ? "staggered" : "laplace", {}, {mass_}};
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    sum_hops(out, in, 0, 2 * dimensions, staggered_ && adjoint == Adjoint::yes ? -1 : 1);
    axpby(mass_ + (staggered_ ? 0 : 2 * dimensions), in, 1.0, out);
  }

  void hop(Fields out, Fields in, int direction, int step) const override {
    const int face = 2 * direction + (step > 0 ? 0 : 1);
    sum_hops(out, in, face, face + 1, 1 + hop_error_);
  }

 private:
  double weight(const Coordinate& x, int direction, int step) const {
    int earlier = 0;
    for (int d = 0; d < direction; ++d) earlier += x[d] + space().lattice->origin()[d];
    return staggered_ ? 0.5 * step * (1 - 2 * (earlier % 2)) : -1;
  }

  void sum_hops(Fields out, Fields in, int first_face, int end_face, double factor) const {
    const Bordered links(gauge_->links());
    const Coordinate extents = space().lattice->local();
    for (std::size_t source = 0; source < in.size(); ++source) {
      const Bordered psi(in[source]);
      std::vector<Complex> sum(3 * volume(extents));
      for (std::int64_t site = 0; site < volume(extents); ++site) {
        const Coordinate x = coordinate_at(site, extents);
        for (int face = first_face; face < end_face; ++face) {
          const int d = face / 2;
          const int step = 1 - 2 * (face % 2);
          Coordinate y = x;
          y[d] += step;
          const Complex* u = links.at(step > 0 ? x : y) + 9 * d;
          const Complex* there = psi.at(y);
          const double w = factor * weight(x, d, step);
          for (int n = 0; n < 9; ++n)
            sum[3 * site + n / 3] += w * (step > 0 ? u[n] : conj(u[n % 3 * 3 + n / 3])) * there[n % 3];
        }
      }
      upload(out[source], sum);
    }
  }

  std::shared_ptr<const GaugeField> gauge_;
  bool staggered_;
  double mass_;
  double hop_error_;
};

TREFOIL_NODE("toy_stencil", ToyStencil);

}  // namespace
}  // namespace trefoil::test
