// Solves M psi = b for each source, and writes the solutions.
//
// tmLQCD spreads a boundary phase over all hops: its operator is M_tm = G^dagger M G with
// G(x) = exp(i pi sum_d theta_d x_d / L_d), and its files hold 2 kappa M_tm^-1 b = 2 kappa G^dagger M^-1 G b.
#include <nlohmann/json.hpp>
#include <numbers>

#include "fermion_file.hpp"
#include "source.hpp"
#include "trefoil/field_access.hpp"
#include "trefoil/source_loop.hpp"

namespace trefoil::io {
namespace {

/// Multiplies each site by scale * exp(i pi sum_d theta_d x_d / L_d).
struct SiteFactor {
  double scale = 1;
  std::array<double, dimensions> theta{};

  void apply(const Space& space, std::span<Complex> values, std::int64_t first_site) const {
    if (*this == SiteFactor{}) return;
    for (std::int64_t n = 0; n < std::ssize(values) / space.components; ++n) {
      const Coordinate x = global_site(*space.lattice, first_site + n);
      double angle = 0;
      for (int d = 0; d < dimensions; ++d) angle += std::numbers::pi * theta[d] * x[d] / space.lattice->global()[d];
      const Complex factor = std::polar(scale, angle);
      for (Complex& z : values.subspan(n * space.components, space.components)) z *= factor;
    }
  }

  bool operator==(const SiteFactor&) const = default;
};

struct Convention {
  FermionRecords records = FermionRecords::scidac;
  SiteFactor on_source = {};
  SiteFactor on_solution = {};
};

Convention convention_of(const Config& config, const Space& space) {
  if (config.get<std::string>("convention") == "trefoil") return {};
  const Config op = config.of("operator");
  if (space.components != 12 || !op.has("kappa") || !op.has("boundary")) {
    config.fail("convention", R"(tmlqcd needs an operator of one flavour with the keys "kappa" and "boundary")");
  }
  Convention tmlqcd{FermionRecords::etmc, {}, {2 * op.get<double>("kappa")}};
  for (int d = 0; d < dimensions; ++d) {
    const Json& boundary = op.json()["boundary"][d];
    const double theta = boundary.is_number() ? boundary.get<double>() : boundary == "antiperiodic" ? 1 : 0;
    tmlqcd.on_source.theta[d] = theta;
    tmlqcd.on_solution.theta[d] = -theta;
  }
  return tmlqcd;
}

class Propagator final : public WritingTask {
 public:
  explicit Propagator(const Config& config)
      : WritingTask(config),
        encoding_(output_encoding(config)),
        loop_(config),
        source_(config.node<Source>("source")),
        log_(config.context().log()) {
    const Space space = loop_.space();
    if (space.sites != Sites::all || space.components % 12 != 0) {
      config.fail("operator", "a propagator needs an operator on spinors on all sites");
    }
    convention_ = convention_of(config, space);
    count_ = source_->count(space);
  }

  std::size_t workspace() const override { return loop_.workspace(); }
  std::size_t expected_workspace() const override { return loop_.expected_workspace(count_); }

  void run(Json& report) override {
    const Space space = loop_.space();
    FermionWriter file(path_, *space.lattice, convention_.records, encoding_);
    std::vector<std::string> checksums;
    const auto fill = [&](int number, const Field& b) {
      source_->generate(number, space, [&](std::span<Complex> values, std::int64_t first_site) {
        convention_.on_source.apply(space, values, first_site);
        upload(b, values, first_site);
      });
    };
    const auto amend = [&](std::span<Complex> values, std::int64_t first_site) {
      convention_.on_solution.apply(space, values, first_site);
    };
    const auto write = [&](int /*number*/, const Field& psi) { checksums.push_back(file.append(psi, amend).hex()); };
    loop_.run(count_, fill, write, report);
    file.commit();

    report["path"] = path_;
    report["checksums"] = checksums;
    log_.note(text("wrote {}: {} solution{}, {} bits", path_, count_, count_ == 1 ? "" : "s", encoding_.bits));
  }

 private:
  Encoding encoding_;
  SourceLoop loop_;
  std::shared_ptr<const Source> source_;
  Log& log_;
  Convention convention_;
  int count_ = 0;
};

TREFOIL_NODE("propagator", Propagator);

}  // namespace
}  // namespace trefoil::io
