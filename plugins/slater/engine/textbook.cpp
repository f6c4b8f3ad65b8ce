// The inverses of the reference backend: Sherman and Morrison's formula at every move, whatever the delay.
#include <Eigen/LU>

#include "inverses.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::slater {
namespace {

class TextbookInverses final : public Inverses {
 public:
  explicit TextbookInverses(const Batch& batch)
      : batch_(batch),
        n_(batch.options.electrons),
        row_size_(batch.options.row_size()),
        inverses_(batch.backend, batch.options.walkers * n_ * n_) {}

  std::string description() const override { return "textbook"; }

  std::vector<int> invert(const double* matrices, const std::vector<int>& walkers) override {
    std::vector<int> singular;
    for (const int walker : walkers) {
      const Matrix a = rows_at(matrices, walker, n_);
      const Eigen::PartialPivLU<Matrix> lu(a.transpose());
      const Matrix fresh = lu.inverse().transpose();
      const Eigen::VectorXd terms = a.cwiseProduct(fresh.transpose()).cwiseAbs().rowwise().sum();
      if (is_singular(terms.maxCoeff<Eigen::PropagateNaN>(), batch_.options.electrons)) {
        singular.push_back(walker);
        continue;
      }
      Determinant determinant{0, static_cast<double>(lu.permutationP().determinant())};
      for (const Complex pivot : lu.matrixLU().diagonal()) determinant.multiply(pivot.real(), pivot.imag());
      batch_.determinants.data()[walker] = determinant;
      inverse(walker) = fresh;
      round(walker);
    }
    return singular;
  }

  void select(int electron) override { electron_ = electron; }

  void contract(const Contraction& contraction, Complex* ratios) override {
    for (int walker = 0; walker < batch_.options.walkers; ++walker) {
      const Complex divisor = ratios != nullptr ? ratios[walker] = ratio(walker) : 1.0;
      const Matrix rows = rows_at(contraction.rows, walker, contraction.count);
      for (int i = 0; i < contraction.count; ++i) {
        const Complex product = rows.row(i) * inverse(walker).col(electron_);
        contraction.results[walker * contraction.count + i] = divisor == 0.0 ? 0.0 : product / divisor;
      }
    }
  }

  void accept(int electron, const std::uint8_t* accepted) override {
    for (int walker = 0; walker < batch_.options.walkers; ++walker) {
      if (accepted[walker] == 0) continue;
      const Complex r = ratio(walker);
      if (!is_usable(std::abs(r))) {
        batch_.refused.data()[walker] = 1 + electron;
        continue;
      }
      Eigen::RowVectorXcd overlaps = rows_at(batch_.proposed.data(), walker, 1).row(0) * inverse(walker);
      overlaps[electron] -= 1;
      const Eigen::VectorXcd y = inverse(walker).col(electron) / r;
      inverse(walker).noalias() -= y * overlaps;
      round(walker);
      batch_.determinants.data()[walker].multiply(r.real(), r.imag());
      std::copy_n(batch_.proposed.data() + walker * row_size_, row_size_,
                  batch_.matrices.data() + (walker * n_ + electron) * row_size_);
    }
  }

  void flush() override {}

  std::vector<double> drifts() override {
    Eigen::VectorXcd v(n_);
    for (int e = 0; e < batch_.options.electrons; ++e) v[e] = probe(e);
    std::vector<double> result;
    for (int walker = 0; walker < batch_.options.walkers; ++walker) {
      const Matrix a = rows_at(batch_.matrices.data(), walker, n_);
      const Eigen::VectorXcd sizes = a.cwiseAbs().rowwise().sum();
      const Eigen::VectorXcd image = a * (inverse(walker) * sizes.cwiseProduct(v));
      result.push_back((image.cwiseQuotient(sizes) - v).norm() / v.norm());
    }
    return result;
  }

  std::vector<Complex> columns(int walker) override { return inverses_.read(walker * n_ * n_, n_ * n_); }

 private:
  using Matrix = Eigen::MatrixXcd;

  Eigen::Map<Matrix> inverse(int walker) const {
    const auto n = static_cast<Eigen::Index>(n_);
    return {inverses_.data() + walker * n * n, n, n};
  }

  /// From numbers[walker][count][orbital].
  Matrix rows_at(const double* numbers, int walker, std::size_t count) const {
    Matrix rows(count, n_);
    for (std::size_t i = 0; i < count; ++i) {
      const double* row = numbers + (walker * count + i) * row_size_;
      for (std::size_t j = 0; j < n_; ++j) {
        rows(i, j) = batch_.options.complex ? Complex(row[2 * j], row[2 * j + 1]) : row[j];
      }
    }
    return rows;
  }

  Complex ratio(int walker) const {
    const Matrix u = rows_at(batch_.proposed.data(), walker, 1);
    const Eigen::VectorXcd terms = u.row(0).transpose().cwiseProduct(inverse(walker).col(electron_));
    return is_lost(std::abs(terms.sum()), terms.cwiseAbs().sum(), batch_.options.precision) ? 0.0 : terms.sum();
  }

  void round(int walker) const {
    if (batch_.options.precision == Precision::double_) return;
    const Eigen::MatrixXcf rounded = inverse(walker).cast<std::complex<float>>();
    inverse(walker) = rounded.cast<Complex>();
  }

  Batch batch_;
  std::size_t n_;
  std::size_t row_size_;
  Array<Complex> inverses_;
  int electron_ = 0;
};

class TextbookKernels final : public InverseKernels {
 public:
  std::unique_ptr<Inverses> make(const Batch& batch) const override {
    return std::make_unique<TextbookInverses>(batch);
  }
};

TREFOIL_SERVICE(InverseKernels::service, TextbookKernels);

}  // namespace
}  // namespace trefoil::slater
