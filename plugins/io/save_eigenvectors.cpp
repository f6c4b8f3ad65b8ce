#include <nlohmann/json.hpp>

#include "eigenvectors.hpp"

namespace trefoil::io {
namespace {

class SaveEigenvectors final : public WritingTask {
 public:
  explicit SaveEigenvectors(const Config& config)
      : WritingTask(config),
        op_(config.node<Operator>("operator")),
        eigenspace_(config.node<Eigensolver>("eigensolver"), op_, Role::verified),
        named_(config.json().at("eigensolver").is_string()),
        log_(config.context().log()) {}

  std::size_t workspace() const override {
    return std::max(eigenspace_.workspace(), eigenspace_.bytes() + op_->space().with(Sites::all).bytes());
  }

  void run(Json& report) override {
    const std::shared_ptr<const Spectrum> spectrum = eigenspace_.current();
    if (!named_) eigenspace_.release();
    const std::size_t count = spectrum->pairs.size();
    report["count"] = count;
    if (count > 0) {
      write_eigenvectors(path_, *spectrum, op_->positive());
      report["path"] = path_;
      log_.note(text("wrote {}: {} eigenvector{}", path_, count, count == 1 ? "" : "s"));
    }
    eigenspace_.require_converged(*spectrum);
  }

 private:
  OperatorPtr op_;
  Eigenspace eigenspace_;
  bool named_;  ///< If so, later tasks may share the vectors.
  Log& log_;
};

TREFOIL_NODE("save_eigenvectors", SaveEigenvectors);

}  // namespace
}  // namespace trefoil::io
