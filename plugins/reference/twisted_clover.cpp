// The twisted-clover operator as the formulas state it, with dense gamma matrices and whole links:
//
//   M = 1 + C + 2 i kappa mu gamma_5 - kappa H
//   M_doublet = M(mu = 0) + 2 i kappa mubar gamma_5 tau_3 - 2 kappa epsbar tau_1
//   H psi(x) = sum_d (1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d)
//   C = (i/2) kappa csw sum_{d,e} sigma_de F_de,   sigma_de = (i/2) [gamma_d, gamma_e]
//   F_de = (Q_de - Q_de^dagger) / 8
//
// With open boundaries, the first and last slice have neither H nor C, and the slices beside them gain 2 kappa (cf -
// 1). It computes in double, and the backend rounds the result to the field's precision.
#include <Eigen/LU>
#include <nlohmann/json.hpp>
#include <numbers>

#include "forces.hpp"
#include "gamma_matrices.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::reference {
namespace {

using SiteMatrix = Eigen::Matrix<Complex, 12, 12>;
using LocalMatrix = Eigen::Matrix<Complex, Eigen::Dynamic, Eigen::Dynamic>;  ///< Over flavour, spin and colour.
using Steps = std::array<std::array<bool, 2>, 4>;  ///< The terms of H: for each direction, forward and backward.

constexpr Steps all_steps{{{true, true}, {true, true}, {true, true}, {true, true}}};
constexpr Complex i{0, 1};

SiteMatrix kronecker(const Gamma& spin, const Link& colour) {
  SiteMatrix product;
  for (Eigen::Index row = 0; row < 4; ++row) {
    for (Eigen::Index column = 0; column < 4; ++column)
      product.block<3, 3>(3 * row, 3 * column) = spin(row, column) * colour;
  }
  return product;
}

/// The four plaquettes in the d-e plane that start and end at x.
Link clover_leaves(const HostField& u, const Coordinate& x, int d, int e) {
  const auto link = [&](int step_d, int step_e, int direction) {
    return u.link(shifted(shifted(x, d, step_d), e, step_e), direction);
  };
  const auto back = [&](int step_d, int step_e, int direction) -> Link {
    return link(step_d, step_e, direction).adjoint();
  };
  const auto product = [](const Link& a, const Link& b, const Link& c, const Link& f) -> Link { return a * b * c * f; };
  return product(link(0, 0, d), link(1, 0, e), back(0, 1, d), back(0, 0, e)) +
         product(link(0, 0, e), back(-1, 1, d), back(-1, 0, e), link(-1, 0, d)) +
         product(back(-1, 0, d), back(-1, -1, e), link(-1, -1, d), link(0, -1, e)) +
         product(back(0, -1, e), link(0, -1, d), link(1, -1, e), back(0, 0, d));
}

/// The entries of M, shared by all precisions.
class Matrix {
 public:
  /// `rho` is added to 2 kappa mu, by parity.
  Matrix(const Config& config, int flavours, std::array<double, 2> rho = {})
      : config_(config),
        rho_(rho),
        gauge_(config.node<GaugeField>("gauge")),
        kappa_(config.get<double>("kappa")),
        mu_(config.get<double>(flavours == 1 ? "mu" : "mubar")),
        epsilon_(flavours == 1 ? 0 : config.get<double>("epsbar")),
        csw_(config.get<double>("csw")),
        cf_(boundary_coefficient(config, "cf", *gauge_)),
        size_(12 * flavours),
        blocks_(space().backend, 2 * sizeof(Complex) * size_ * size_ * volume(lattice().local())) {
    for (int d = 0; d < dimensions; ++d) {
      const Json& boundary = config.json().at("boundary").at(d);
      theta_[d] = boundary.is_number() ? boundary.get<double>() : boundary == "antiperiodic" ? 1 : 0;
    }
  }

  Space space() const { return {gauge_->links().space().backend, gauge_->links().space().lattice, size_}; }
  const Lattice& lattice() const { return gauge_->links().lattice(); }

  double twist() const { return size_ == 12 ? 2 * kappa_ * mu_ : 0; }

  Origin origin() const {
    return {gauge_.get(),
            gauge_->version(),
            "textbook",
            {kappa_, theta_[0], theta_[1], theta_[2], theta_[3]},
            {mu_, epsilon_, csw_, cf_, rho_[0], rho_[1]}};
  }

  std::shared_ptr<Matrix> with_rho(Parity parity, double rho) const {
    std::array<double, 2> shifts = rho_;
    shifts[static_cast<int>(parity)] += rho;
    return std::make_shared<Matrix>(config_, size_ / 12, shifts);
  }

  void follow_links() {
    if (links_ && version_ == gauge_->version()) return;
    links_.emplace(gauge_->links());
    version_ = gauge_->version();
    for (std::int64_t n = 0; n < volume(lattice().local()); ++n) {
      const Coordinate x = coordinate_at(n, lattice().local());
      const LocalMatrix term = site_term(x);
      block(x, false) = term;
      block(x, true) = term.inverse();
    }
  }

  /// The site-local part of M, or its inverse.
  Eigen::Map<LocalMatrix> block(const Coordinate& x, bool inverse) const {
    const std::int64_t n = 2 * lexicographic(x, lattice().local()) + (inverse ? 1 : 0);
    return {blocks_.as<Complex>() + n * size_ * size_, size_, size_};
  }

  /// -kappa H psi at x, for the flavour whose components begin at `first`. The adjoint of H has the other projectors.
  Spinor hop(const HostField& psi, const Coordinate& x, int first, Adjoint adjoint, const Steps& steps) const {
    const double sign = adjoint == Adjoint::no ? 1 : -1;
    Spinor sum = Spinor::Zero();
    for (int d = 0; d < dimensions; ++d) {
      const Coordinate behind = shifted(x, d, -1);
      const Spinor forward = Spinor(psi.at(shifted(x, d, 1)) + first) * phased_link(x, d).transpose();
      const Spinor backward = Spinor(psi.at(behind) + first) * phased_link(behind, d).conjugate();
      if (steps[d][0]) sum += forward - sign * gamma_[d] * forward;
      if (steps[d][1]) sum += backward + sign * gamma_[d] * backward;
    }
    return -kappa_ * sum;
  }

  const GaugeField& gauge() const { return *gauge_; }
  bool twisted() const { return mu_ != 0 || rho_ != std::array<double, 2>{}; }

  /// The g of forces.hpp for Re y^dagger (-kappa H) x: the link appears in the hop from x + d, and its adjoint in that
  /// to x + d.
  Link hop_derivative(const HostField& left, const HostField& right, const Coordinate& x, int d) const {
    const Coordinate ahead = shifted(x, d, 1);
    Link g = Link::Zero();
    for (int first = 0; first < size_; first += 12) {
      const Spinor forward = (Gamma::Identity() - gamma_[d]) * Spinor(right.at(ahead) + first);
      const Spinor backward = (Gamma::Identity() + gamma_[d]) * Spinor(left.at(ahead) + first);
      g += forward.transpose() * Spinor(left.at(x) + first).conjugate();
      g += backward.transpose() * Spinor(right.at(x) + first).conjugate();
    }
    return -kappa_ * phased_link(x, d) * g;
  }

  /// The W_de for which Re tr (dC density) = sum_{d,e} Re tr (dQ_de W_de), given that Q_ed = Q_de^dagger.
  Link leaf_weight(const LocalMatrix& density, const Coordinate& x, int d, int e) const {
    if (at_depth(x, 0)) return Link::Zero();
    const Gamma sigma = i / 2.0 * (gamma_[d] * gamma_[e] - gamma_[e] * gamma_[d]);
    Link traced = Link::Zero();
    for (int first = 0; first < size_; first += 12) {
      for (int s = 0; s < 4; ++s) {
        for (int t = 0; t < 4; ++t) traced += sigma(s, t) * density.block<3, 3>(first + 3 * t, first + 3 * s);
      }
    }
    return i * kappa_ * csw_ / 8.0 * traced;
  }

  /// The g for that sum. Each plaquette through the link is a leaf at each of its corners, in either orientation.
  /// `weights` has W_de as its matrix 4 d + e.
  Link clover_derivative(const HostField& weights, const Coordinate& x, int d) const {
    Link g = Link::Zero();
    for (int e = 0; e < dimensions; ++e) {
      for (const int side : {+1, -1}) {
        const int turning = side > 0 ? 4 * d + e : 4 * e + d;
        const int reversed = side > 0 ? 4 * e + d : 4 * d + e;
        const std::array<Step, 4> steps{{{d, +1}, {e, side}, {d, -1}, {e, -side}}};
        for (int corner = 0; corner < 4 && e != d; ++corner) {
          Link product = Link::Identity();
          Coordinate y = x;
          for (int n = 0; n < 4; ++n) {
            product *= walk(*links_, y, steps[n]);
            if (n == corner) product *= weights.link(y, turning) + weights.link(y, reversed).adjoint();
          }
          g += product;
        }
      }
    }
    return g;
  }

 private:
  /// Whether the site is so many slices from an open boundary.
  bool at_depth(const Coordinate& x, int depth) const {
    const int t = lattice().origin()[time_direction] + x[time_direction];
    return gauge_->open() && (t == depth || t == lattice().global()[time_direction] - 1 - depth);
  }

  /// The links of the last slice carry the boundary phase.
  Link phased_link(const Coordinate& x, int d) const {
    if (at_depth(x, 0) || at_depth(shifted(x, d, 1), 0)) return Link::Zero();
    const bool last = (lattice().origin()[d] + x[d] + 1) % lattice().global()[d] == 0;
    return (last ? std::exp(i * std::numbers::pi * theta_[d]) : 1.0) * links_->link(x, d);
  }

  LocalMatrix site_term(const Coordinate& x) const {
    LocalMatrix term = LocalMatrix::Zero(size_, size_);
    const double mu = mu_ + rho_[lattice().part_of(x)] / (2 * kappa_);
    term.topLeftCorner<12, 12>() = one_flavour(x, mu);
    if (size_ == 12) return term;
    term.bottomRightCorner<12, 12>() = one_flavour(x, -mu);
    for (int n = 0; n < 12; ++n) term(n, n + 12) = term(n + 12, n) = -2 * kappa_ * epsilon_;
    return term;
  }

  SiteMatrix one_flavour(const Coordinate& x, double mu) const {
    const Gamma gamma5 = gamma_[3] * gamma_[0] * gamma_[1] * gamma_[2];
    SiteMatrix term = kronecker(Gamma::Identity() + 2.0 * i * kappa_ * mu * gamma5, Link::Identity());
    if (at_depth(x, 0)) return term;
    if (at_depth(x, 1)) term += 2 * kappa_ * (cf_ - 1) * SiteMatrix::Identity();
    for (int d = 0; d < dimensions; ++d) {
      for (int e = 0; e < dimensions; ++e) {
        if (d == e) continue;
        const Gamma sigma = i / 2.0 * (gamma_[d] * gamma_[e] - gamma_[e] * gamma_[d]);
        const Link q = clover_leaves(*links_, x, d, e);
        term += kronecker(i / 2.0 * kappa_ * csw_ * sigma, (q - q.adjoint()) / 8);
      }
    }
    return term;
  }

  Config config_;
  std::array<double, 2> rho_;
  std::shared_ptr<const GaugeField> gauge_;
  double kappa_, mu_, epsilon_, csw_, cf_;
  int size_;
  std::array<double, 4> theta_{};
  std::array<Gamma, 4> gamma_ = gamma_matrices();
  Buffer blocks_;
  std::optional<HostField> links_;
  std::uint64_t version_ = 0;
};

class TextbookTwistedClover : public Operator,
                              public PrecisionCopies,
                              public EvenOddBlocks,
                              public HasenbuschShift,
                              public LinkDerivative,
                              public HermitianForm,
                              public Stencil {
 public:
  explicit TextbookTwistedClover(const Config& config, int flavours = 1)
      : matrix_(std::make_shared<Matrix>(config, flavours)) {}
  TextbookTwistedClover(std::shared_ptr<Matrix> matrix, Precision precision)
      : matrix_(std::move(matrix)), precision_(precision) {}

  Space space() const override { return matrix_->space().with(precision_); }
  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<TextbookTwistedClover>(matrix_, precision);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space(), in, space());
    multiply(out, in, Terms::all, adjoint);
  }

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override { block(out, in, Terms::local, adjoint); }
  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    block(out, in, Terms::inverse, adjoint);
  }
  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override { block(out, in, Terms::hop, adjoint); }

  OperatorPtr with_rho(Parity parity, double rho) const override {
    return std::make_shared<TextbookTwistedClover>(matrix_->with_rho(parity, rho), precision_);
  }

  void hop(Fields out, Fields in, int direction, int step) const override {
    require_operands(out, space(), in, space());
    Steps one{};
    one[direction][step > 0 ? 0 : 1] = true;
    multiply(out, in, Terms::hop, Adjoint::no, one);
  }

  Chirality chirality() const override { return {6}; }
  Origin origin() const override { return matrix_->origin(); }
  double twist() const override { return matrix_->twist(); }

  const GaugeField& gauge() const override { return matrix_->gauge(); }
  std::size_t derivative_workspace(std::size_t /*pairs*/) const override { return 8 * gauge().links().space().bytes(); }

  std::optional<SpinMatrix> hermitian_factor() const override {
    if (space().components == 12 && matrix_->twisted()) return std::nullopt;
    return gamma5_tau1(space().components / 12);
  }

  double log_determinant(Parity parity) const override {
    matrix_->follow_links();
    const Lattice& lattice = matrix_->lattice();
    const int part = static_cast<int>(parity);
    double sum = 0;
    for (int n = 0; n < lattice.sites_in(part); ++n) {
      sum += std::log(std::abs(LocalMatrix(matrix_->block(lattice.coordinate_of(part, n), false)).determinant()));
    }
    lattice.communicator().sum({&sum, 1});
    return sum;
  }

  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& trace_log) const override {
    require_space(left, matrix_->space(), right.size());
    require_space(right, matrix_->space(), left.size());
    matrix_->follow_links();
    const std::vector<HostField> y(left.begin(), left.end());
    const std::vector<HostField> x(right.begin(), right.end());
    const HostField weights(leaf_weights(y, x, trace_log));
    add_to_force(force, [&](const Coordinate& site, int d) {
      Link g = matrix_->clover_derivative(weights, site, d);
      for (std::size_t n = 0; n < x.size(); ++n) g += matrix_->hop_derivative(y[n], x[n], site, d);
      return g;
    });
  }

 private:
  enum class Terms { all, local, inverse, hop };

  /// For the density sum x y^dagger + weight A^-1.
  Field leaf_weights(const std::vector<HostField>& y, const std::vector<HostField>& x,
                     const std::optional<TraceLog>& trace_log) const {
    using Vector = Eigen::Map<const Eigen::VectorXcd>;
    const Lattice& lattice = matrix_->lattice();
    const int size = space().components;
    std::vector<Complex> values;
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      const Coordinate site = coordinate_at(n, lattice.local());
      LocalMatrix density = LocalMatrix::Zero(size, size);
      if (trace_log && lattice.part_of(site) == static_cast<int>(trace_log->parity)) {
        density = trace_log->weight * matrix_->block(site, true);
      }
      for (std::size_t k = 0; k < x.size(); ++k) {
        density += Vector(x[k].at(site), size) * Vector(y[k].at(site), size).adjoint();
      }
      for (int plane = 0; plane < 16; ++plane) {
        const Link weight = matrix_->leaf_weight(density, site, plane / 4, plane % 4);
        values.insert(values.end(), weight.data(), weight.data() + 9);
      }
    }
    Field weights({space().backend, space().lattice, 16 * 9});
    upload(weights, values);
    return weights;
  }

  void block(Fields out, Fields in, Terms terms, Adjoint adjoint) const {
    require_block_operands(out, in, space(), terms != Terms::hop);
    multiply(out, in, terms, adjoint);
  }

  HostField on_all_sites(const Field& field) const {
    if (field.space().sites == Sites::all) return HostField(field);
    const Field whole(matrix_->space());
    set_zero(whole);
    copy(whole[field.space().sites == Sites::even ? Parity::even : Parity::odd], field);
    return HostField(whole);
  }

  void multiply(Fields out, Fields in, Terms terms, Adjoint adjoint, const Steps& steps = all_steps) const {
    matrix_->follow_links();
    const Lattice& lattice = matrix_->lattice();
    const int size = space().components;
    for (std::size_t source = 0; source < in.size(); ++source) {
      const HostField psi = on_all_sites(in[source]);
      std::vector<Complex> result;
      for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
        const Coordinate x = coordinate_at(n, lattice.local());
        if (out.space().sites != Sites::all && lattice.part_of(x) != out.space().first_part()) continue;
        result.resize(result.size() + size);
        multiply_at(x, std::span(result).last(size), psi, terms, adjoint, steps);
      }
      upload(out[source], result);
    }
  }

  void multiply_at(const Coordinate& x, std::span<Complex> result, const HostField& psi, Terms terms, Adjoint adjoint,
                   const Steps& steps) const {
    const int size = static_cast<int>(result.size());
    for (int first = 0; first < size && (terms == Terms::all || terms == Terms::hop); first += 12) {
      std::copy_n(matrix_->hop(psi, x, first, adjoint, steps).data(), 12, &result[first]);
    }
    if (terms == Terms::hop) return;
    const auto local = matrix_->block(x, terms == Terms::inverse);
    const Complex* here = psi.at(x);
    for (int row = 0; row < size; ++row) {
      for (int n = 0; n < size; ++n)
        result[row] += (adjoint == Adjoint::no ? local(row, n) : conj(local(n, row))) * here[n];
    }
  }

  std::shared_ptr<Matrix> matrix_;
  Precision precision_ = Precision::double_;
};

/// The operator as a job names it.
class TextbookNode : public TextbookTwistedClover, public Defined, public Parametrised {
 public:
  explicit TextbookNode(const Config& config, int flavours = 1)
      : TextbookTwistedClover(config, flavours), config_(config) {}

  Json definition() const override {
    return defining_keys(config_, {"link_reals", config_.find<double>("cf") == 1 ? "cf" : ""});
  }
  DiracParameters dirac_parameters() const override { return stated_parameters(config_); }

 private:
  Config config_;
};

class TextbookDoublet final : public TextbookNode {
 public:
  explicit TextbookDoublet(const Config& config) : TextbookNode(config, 2) {}
};

TREFOIL_NODE("twisted_clover", TextbookNode);
TREFOIL_NODE("twisted_clover_doublet", TextbookDoublet);

}  // namespace
}  // namespace trefoil::reference
