// An eigensolver that reads its answer. The stated residuals tell whether the file is this operator's: any other field
// or parameter gives other ones, whatever the backend and the grid.
#include <algorithm>

#include "eigenvectors.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil::io {
namespace {

class BoundEigenvectorFile final : public BoundEigensolver {
 public:
  BoundEigenvectorFile(std::shared_ptr<const EigenvectorReader> reader, OperatorPtr op)
      : reader_(std::move(reader)), op_(std::move(op)) {
    reader_->require_fit(op_->space());
  }

  int count() const override { return reader_->count(); }
  std::size_t workspace() const override { return (count() + 2) * op_->space().bytes() + op_->workspace(); }

  Spectrum solve() override {
    Spectrum spectrum = reader_->read(op_->space());
    const double rounding = 20 * epsilon(std::min(reader_->precision(), op_->space().precision));
    const Field image(op_->space());
    for (Eigenpair& pair : spectrum.pairs) {
      op_->apply(image, pair.vector);
      axpby(-pair.value, pair.vector, 1.0, image);
      const double residual = norm(image) / spectrum.norm;
      if (!(std::abs(residual - pair.residual) <= rounding)) {
        refuse(reader_->path(),
               "it was made for another gauge field or operator: a pair that had the residual {:.3e} has {:.3e} with "
               "this one; save vectors for this one",
               pair.residual, residual);
      }
      pair.residual = residual;
    }
    return spectrum;
  }

 private:
  std::shared_ptr<const EigenvectorReader> reader_;
  OperatorPtr op_;
};

class EigenvectorFile final : public Eigensolver {
 public:
  explicit EigenvectorFile(const Config& config)
      : reader_(std::make_shared<EigenvectorReader>(config.file("path"), config.context())) {}

  bool hermitian() const override { return reader_->hermitian(); }
  void check_inputs() override { reader_->fields().verify(); }
  void load() override { check_inputs(); }
  void describe(Json& report) const override { reader_->fields().describe(report); }

  std::unique_ptr<BoundEigensolver> bind(OperatorPtr op, Role /*role*/) const override {
    return std::make_unique<BoundEigenvectorFile>(reader_, std::move(op));
  }

 private:
  std::shared_ptr<EigenvectorReader> reader_;
};

TREFOIL_NODE("eigenvector_file", EigenvectorFile);

}  // namespace
}  // namespace trefoil::io
