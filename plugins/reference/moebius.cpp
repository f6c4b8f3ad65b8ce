// The Moebius operator D = D_W B + 1 - Lambda as docs/fermions.md states it, with one dense matrix over slice and spin
// for each site-local factor.
#include <Eigen/LU>
#include <nlohmann/json.hpp>

#include "block_operator.hpp"
#include "forces.hpp"
#include "gamma_matrices.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::reference {
namespace {

class TextbookMoebius final : public BlockOperator, public PhysicalFields, public FifthDimension {
 public:
  explicit TextbookMoebius(const Config& config, Precision precision = Precision::double_)
      : BlockOperator(config, 12 * config.get<int>("ls"), precision, 1),
        ls_(config.get<int>("ls")),
        wilson_(4 - config.get<double>("m5")),
        mass_(config.get<double>("mass")),
        c5_(by_slice("c5")) {
    const Gamma gamma5 = gamma_[3] * gamma_[0] * gamma_[1] * gamma_[2];
    plus_ = (Gamma::Identity() + gamma5) / 2;
    minus_ = (Gamma::Identity() - gamma5) / 2;
    const Dense one = Dense::Identity(4 * ls_, 4 * ls_);
    Dense lambda = Dense::Zero(4 * ls_, 4 * ls_);
    for (int s = 0; s < ls_; ++s) {
      lambda.block<4, 4>(4 * s, 4 * ((s + ls_ - 1) % ls_)) += (s == 0 ? -mass_ : 1) * plus_;
      lambda.block<4, 4>(4 * s, 4 * ((s + 1) % ls_)) += (s == ls_ - 1 ? -mass_ : 1) * minus_;
    }
    b_ = by_slice("b5") + c5_ * lambda;
    a_ = wilson_ * b_ + one - lambda;
    a_inverse_ = a_.inverse();
    if (!(a_.norm() * a_inverse_.norm() < 2e10)) {
      throw InputError(config.path(),
                       "these b5, c5, m5 and mass make the site-local part of the operator singular; check them");
    }
  }

  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<TextbookMoebius>(config_, precision);
  }
  int slices() const override { return ls_; }
  bool is_pauli_villars() const override { return mass_ == 1; }
  Space physical_space() const override { return {space().backend, space().lattice, 12, space().precision}; }
  std::size_t mapping_workspace() const override { return space().with(Precision::double_).bytes(); }
  std::size_t derivative_workspace(std::size_t /*pairs*/) const override {
    return 4 * gauge().link_space().bytes() + 3 * mapping_workspace();
  }

  void import_source(const Field& b, const Field& eta) const override {
    const HostField source(eta);
    const HostField walls = on_host([&](const Coordinate& x) {
      Values values = Values::Zero(12 * ls_);
      slice(values, 0) = plus_ * Spinor(source.at(x));
      slice(values, ls_ - 1) = minus_ * Spinor(source.at(x));
      return values;
    });
    const HostField u(gauge().links());
    set_sites(b, [&](const Coordinate& x) -> Values {
      return at(walls, x) - times(c5_, wilson_ * at(walls, x) - wilson_hop(u, walls, x, Adjoint::no) / 2);
    });
  }

  void export_solution(const Field& psi, const Field& x) const override { export_slices(psi, x, ls_ - 1, 0); }
  void export_midpoint(const Field& psi, const Field& x) const override { export_slices(psi, x, ls_ / 2 - 1, ls_ / 2); }

  /// The link appears in the hop from x + d, and its adjoint in that to x + d.
  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& /*trace_log*/) const override {
    const HostField u(gauge().links());
    for (std::size_t n = 0; n < left.size(); ++n) {
      const HostField l(left[n]);
      const HostField r = times_b(right[n]);
      add_to_force(force, [&](const Coordinate& x, int d) -> Link {
        const Coordinate ahead = shifted(x, d, 1);
        Link g = Link::Zero();
        for (int first = 0; first < 12 * ls_; first += 12) {
          g += Spinor((Gamma::Identity() - gamma_[d]) * Spinor(r.at(ahead) + first)).transpose() *
               Spinor(l.at(x) + first).conjugate();
          g += Spinor((Gamma::Identity() + gamma_[d]) * Spinor(l.at(ahead) + first)).transpose() *
               Spinor(r.at(x) + first).conjugate();
        }
        return -0.5 * phase(x, d, 1) * u.link(x, d) * g;
      });
    }
  }

 private:
  using Dense = Eigen::MatrixXcd;

  Dense by_slice(const std::string& key) const {
    const Json& stated = config_.json().at(key);
    if (stated.is_array() && std::ssize(stated) != ls_) {
      config_.fail(
          key, text("it has {} numbers, and `ls` is {}; give one number, or one for each slice", stated.size(), ls_));
    }
    Dense matrix = Dense::Zero(4 * ls_, 4 * ls_);
    for (int n = 0; n < 4 * ls_; ++n) matrix(n, n) = (stated.is_array() ? stated[n / 4] : stated).get<double>();
    return matrix;
  }

  static Eigen::Map<Spinor> slice(Values& values, int s) { return Eigen::Map<Spinor>(&values[12 * s]); }
  Values at(const HostField& field, const Coordinate& x) const { return values_at(field, x, 12 * ls_); }

  /// It leaves colour alone.
  static Values times(const Dense& matrix, const Values& psi, Adjoint adjoint = Adjoint::no) {
    Values result = Values::Zero(psi.size());
    for (int row = 0; row < matrix.rows(); ++row) {
      for (int column = row % 4; column < matrix.cols(); column += 4) {  // gamma_5 is diagonal.
        result.segment<3>(3 * row) +=
            (adjoint == Adjoint::no ? matrix(row, column) : matrix.adjoint()(row, column)) * psi.segment<3>(3 * column);
      }
    }
    return result;
  }

  HostField on_host(const SiteFunction& value) const {
    const Field field(space().with(Precision::double_));
    set_sites(field, value);
    return HostField(field);
  }

  HostField times_b(const Field& field) const {
    const HostField psi(field);
    return on_host([&](const Coordinate& x) { return times(b_, at(psi, x)); });
  }

  /// H psi on each slice. The adjoint of H has the other projectors.
  Values wilson_hop(const HostField& u, const HostField& psi, const Coordinate& x, Adjoint adjoint) const {
    Values sum = Values::Zero(12 * ls_);
    for (int d = 0; d < dimensions; ++d) {
      for (const int step : {+1, -1}) {
        Coordinate y = x;
        const Link link = phase(x, d, step) * walk(u, y, {d, step});
        const Gamma projector = Gamma::Identity() - (adjoint == Adjoint::no ? 1.0 : -1.0) * step * gamma_[d];
        for (int s = 0; s < ls_; ++s) slice(sum, s) += projector * Spinor(psi.at(y) + 12 * s) * link.transpose();
      }
    }
    return sum;
  }

  Values local(const Values& psi, bool inverse, Adjoint adjoint) const override {
    return times(inverse ? a_inverse_ : a_, psi, adjoint);
  }

  SiteFunction hops(const Field& field, Adjoint adjoint) const override {
    return [this, adjoint, u = HostField(gauge().links()),
            psi = adjoint == Adjoint::no ? times_b(field) : HostField(field)](const Coordinate& x) {
      const Values hopped = -wilson_hop(u, psi, x, adjoint) / 2;
      return adjoint == Adjoint::no ? hopped : times(b_, hopped, adjoint);
    };
  }

  void export_slices(const Field& psi, const Field& field, int of_plus, int of_minus) const {
    const HostField solution(field);
    set_sites(psi, [&](const Coordinate& x) {
      Values values(12);
      slice(values, 0) =
          plus_ * Spinor(solution.at(x) + 12 * of_plus) + minus_ * Spinor(solution.at(x) + 12 * of_minus);
      return values;
    });
  }

  int ls_;
  double wilson_, mass_;
  std::array<Gamma, 4> gamma_ = gamma_matrices();
  Gamma plus_, minus_;
  Dense c5_, b_, a_, a_inverse_;
};

TREFOIL_NODE("moebius", TextbookMoebius);

}  // namespace
}  // namespace trefoil::reference
