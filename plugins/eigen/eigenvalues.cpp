#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/linear/eigensolver.hpp"

namespace trefoil::eigen {
namespace {

class Eigenvalues final : public Task {
 public:
  explicit Eigenvalues(const Config& config)
      : op_(config.node<Operator>("operator")),
        eigenspace_(config.node<Eigensolver>("eigensolver"), op_, Role::verified),
        shared_(config.json().at("eigensolver").is_string()),
        log_(config.context().log()) {}

  std::size_t workspace() const override { return eigenspace_.workspace(); }

  void run(Json& report) override {
    const std::shared_ptr<const Spectrum> spectrum = eigenspace_.current();
    if (!shared_) eigenspace_.release();
    Json values = Json::array();
    std::vector<double> residuals;
    log_.note("   n  residual  eigenvalue");
    for (const Eigenpair& pair : spectrum->pairs) {
      const Complex z = pair.value;
      const std::string imaginary = op_->positive() ? "" : text(" {:+.12e} i", z.imag());
      log_.note(text("{:4}  {:.2e}  {:.12e}{}", values.size(), pair.residual, z.real(), imaginary));
      values.push_back(op_->positive() ? Json(z.real()) : Json::array({z.real(), z.imag()}));
      residuals.push_back(pair.residual);
    }
    report["eigenvalues"] = values;
    report["residuals"] = residuals;
    report["operator_norm"] = spectrum->norm;
    report["converged"] = spectrum->failure.empty();
    eigenspace_.require_converged(*spectrum);
  }

 private:
  OperatorPtr op_;
  Eigenspace eigenspace_;
  bool shared_;  ///< Only a named eigensolver can have other users.
  Log& log_;
};

TREFOIL_NODE("eigenvalues", Eigenvalues);

}  // namespace
}  // namespace trefoil::eigen
