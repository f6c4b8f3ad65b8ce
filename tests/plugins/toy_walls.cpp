// An operator with two copies of the components of M, whose physical propagator is M^-1:
//
//   A (x0, x1) = (M x0, x1 - x0 / 2),   the source is (3 eta, 0),   the physical solution is 2 x1 / 3
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::test {
namespace {

class ToyWalls final : public Operator, public PhysicalFields, public Parametrised {
 public:
  explicit ToyWalls(const Config& config)
      : inner_(config.node<Operator>("dirac")), parameters_(underlying_parameters(config, "dirac")) {
    parameters_.path = config.path();
  }

  Space physical_space() const override { return inner_->space(); }
  DiracParameters dirac_parameters() const override { return parameters_; }

  Space space() const override {
    Space both = physical_space();
    both.components *= 2;
    return both;
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    for (std::size_t i = 0; i < in.size(); ++i) {
      const std::array x{wall(in[i], 0), wall(in[i], 1)};
      const std::array y{applied(*inner_, x[0], adjoint), wall(in[i], 1)};
      const int row = adjoint == Adjoint::no ? 1 : 0;
      axpby(-0.5, x[1 - row], 1.0, y[row]);
      stack(out[i], y);
    }
  }

  void import_source(const Field& b, const Field& eta) const override {
    const std::array walls{Field(physical_space()), Field(physical_space())};
    axpby(3.0, eta, 0.0, walls[0]);
    set_zero(walls[1]);
    stack(b, walls);
  }

  void export_solution(const Field& psi, const Field& x) const override { axpby(2.0 / 3, wall(x, 1), 0.0, psi); }

 private:
  Field wall(const Field& x, int s) const {
    const std::size_t size = physical_space().components;
    const std::vector<Complex> both = download(x);
    std::vector<Complex> one(both.size() / 2);
    for (std::size_t n = 0; n < one.size(); ++n) one[n] = both[(2 * (n / size) + s) * size + n % size];
    Field result(physical_space());
    upload(result, one);
    return result;
  }

  void stack(const Field& x, const std::array<Field, 2>& walls) const {
    const std::size_t size = physical_space().components;
    const std::array values{download(walls[0]), download(walls[1])};
    std::vector<Complex> both(2 * values[0].size());
    for (std::size_t n = 0; n < both.size(); ++n) both[n] = values[n / size % 2][n / (2 * size) * size + n % size];
    upload(x, both);
  }

  OperatorPtr inner_;
  DiracParameters parameters_;
};

TREFOIL_NODE("toy_walls", ToyWalls);

}  // namespace
}  // namespace trefoil::test
