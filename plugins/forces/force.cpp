// One term's action and force, and a check of the one against the other.
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::forces {
namespace {

/// A formula of the site, spin and colour, which other codes can evaluate too. The slice s of a fifth dimension has the
/// factor exp(i s) / (1 + s).
void fill_test_pseudofermion(const Field& phi, int slices) {
  const Lattice& lattice = phi.lattice();
  const int components = phi.space().components / slices;
  std::vector<Complex> values;
  for (int index = 0; index < phi.space().local_sites(); ++index) {
    Coordinate site = lattice.coordinate_of(phi.space().first_part(), index);
    for (int d = 0; d < dimensions; ++d) site[d] += lattice.origin()[d];
    const auto [x, y, z, t] = site;
    for (int n = 0; n < slices * components; ++n) {
      const int slice = n / components;
      const int s = n % components / 3;
      const int c = n % 3;
      values.emplace_back(std::cos(1 + x + 2 * y + 3 * z + 5 * t + 7 * s + 11 * c),
                          std::sin(2 + 3 * x + 5 * y + 7 * z + 2 * t + s + 4 * c + x * t + y * z));
      values.back() *= std::polar(1.0 / (1 + slice), 1.0 * slice);
    }
  }
  upload(phi, values);
}

/// tr (lambda_a F) / 2 for one link of the whole lattice. Collective.
std::array<double, 8> derivatives_at(const Field& force, const Coordinate& site, int direction) {
  const Lattice& lattice = force.lattice();
  std::array<double, 8> derivatives{};
  if (const std::optional<Coordinate> local = lattice.find(site)) {
    std::array<Complex, GaugeField::components> matrices;
    download(force, matrices, lexicographic(*local, lattice.local()));
    const Complex* f = &matrices[9 * direction];
    derivatives = {f[3].real(),
                   f[3].imag(),
                   (f[0] - f[4]).real() / 2,
                   f[6].real(),
                   f[6].imag(),
                   f[7].real(),
                   f[7].imag(),
                   -f[8].real() * std::numbers::sqrt3 / 2};
  }
  lattice.communicator().sum(derivatives);
  return derivatives;
}

class Force final : public Task {
 public:
  explicit Force(const Config& config)
      : config_(config),
        gauge_(config.get<bool>("check") ? modifiable_gauge(config, "gauge") : config.node<GaugeField>("gauge")),
        term_(force_term(config, "term", *gauge_)),
        kernels_(config.context().service<DynamicsKernels>()),
        log_(config.context().log()) {
    const Coordinate& extents = gauge_->links().lattice().global();
    for (std::size_t n = 0; config.has(text("links/{}", n)); ++n) {
      const std::string key = text("links/{}/site", n);
      const auto site = config.get<Coordinate>(key);
      for (int d = 0; d < dimensions; ++d) {
        if (site[d] < extents[d]) continue;
        config.fail(key, text("{} = {} is outside the lattice {}; use 0 to {}", axis_names[d], site[d],
                              to_string(extents), extents[d] - 1));
      }
      links_.emplace_back(site, config.get<int>(text("links/{}/direction", n)));
    }
    if (config.get<bool>("check") && !term_->has_force()) {
      config.fail("check", "this term enters only the Metropolis step, and has no force to check; remove this key");
    }
  }

  std::size_t workspace() const override {
    return (config_.get<bool>("check") ? 3 : 1) * gauge_->links().space().bytes() + term_->workspace(*gauge_);
  }

  void run(Json& report) override {
    const std::int64_t iterations = term_->iterations();
    Json spectrum;
    term_->check_spectrum(spectrum);
    if (!spectrum.is_null()) report["spectrum"] = spectrum;
    const auto seed = config_.get<std::uint64_t>("seed");
    const std::optional<Field> phi = term_->pseudofermion();
    if (phi && config_.get<std::string>("pseudofermion") == "test") {
      fill_test_pseudofermion(*phi, underlying_parameters(config_, "term").ls.value_or(1));
    } else if (phi) {
      report["heatbath_action"] = term_->refresh(*gauge_, {seed, "force pseudofermion"});
    }
    const double action = term_->action(*gauge_);
    if (!std::isfinite(action))
      throw std::runtime_error("the action is not finite; the links hold NaN, or it overflows");
    report["action"] = action;

    const Field force(gauge_->links().space());
    set_zero(force);
    term_->add_force(force, *gauge_, 1);
    report["derivatives"] = Json::array();
    for (const auto& [site, direction] : links_)
      report["derivatives"].push_back(derivatives_at(force, site, direction));
    const LinkNorms norms = force_norms(*kernels_, force);
    report["force_rms"] = norms.root_mean_square;
    report["force_max"] = norms.largest;
    report["iterations"] = term_->iterations() - iterations;
    log_.note(text("action {:.14g}; force per link {:.6g} (root mean square), {:.6g} (largest)", action,
                   norms.root_mean_square, norms.largest));
    if (config_.get<bool>("check")) check(force, {seed, "force check"}, report);
  }

 private:
  void check(const Field& force, const RandomStream& stream, Json& report) const {
    const auto action = [&] { return term_->action(*gauge_); };
    const ForceCheck found = check_force(*kernels_, *gauge_, force, action, config_.get<double>("check_step"), stream);
    report["check"] = {
        {"derivative", found.derivative}, {"finite_difference", found.finite_difference}, {"error", found.error}};
    log_.note(text("finite differences agree to {:.1e}", found.error));
    if (found.error <= config_.get<double>("check_tolerance")) return;
    throw NotConverged(text(
        "the force gives the derivative {:.12g}, and finite differences give {:.12g}; the error {:.1e} exceeds "
        "`check_tolerance`. Tighten the solver's tolerance or change `check_step`; if it stays, the force is wrong",
        found.derivative, found.finite_difference, found.error));
  }

  Config config_;
  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<ForceTerm> term_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  Log& log_;
  std::vector<std::pair<Coordinate, int>> links_;
};

TREFOIL_NODE("force", Force);

}  // namespace
}  // namespace trefoil::forces
