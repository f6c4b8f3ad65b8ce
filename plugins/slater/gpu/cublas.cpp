// Matrix products by cuBLAS.
#include <cublas_v2.h>

#include "products.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::slater {
namespace {

void check(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(text("cuBLAS: {}: {}", action, cublasGetStatusString(status)));
  }
}

class Cublas final : public VendorProducts {
 public:
  explicit Cublas(Context& context) : backend_(context.backend()) {
    if (context.options().absent_device_bytes) return;
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "starting");
    handle_.reset(handle);
    check(cublasSetStream(handle, static_cast<cudaStream_t>(backend_->native_queue())), "joining the queue");
  }

  std::string name() const override { return "cuBLAS"; }

  void multiply(const Product& product, Precision precision, bool complex) override {
    if (precision == Precision::single) {
      multiply_in<float>(product, complex ? CUDA_C_32F : CUDA_R_32F, CUBLAS_COMPUTE_32F);
    } else {
      multiply_in<double>(product, complex ? CUDA_C_64F : CUDA_R_64F, CUBLAS_COMPUTE_64F);
    }
  }

 private:
  /// cuBLAS is column-major, and so computes c^T = b^T a^T.
  template <class Real>
  void multiply_in(const Product& p, cudaDataType type, cublasComputeType_t arithmetic) {
    alignas(16) const std::complex<Real> alpha(p.alpha);
    alignas(16) const std::complex<Real> beta(p.beta);
    const auto op = [](const Operand& operand) { return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    check(cublasGemmStridedBatchedEx(handle_.get(), op(p.b), op(p.a), p.columns, p.rows, p.inner, &alpha,  //
                                     p.b.data, type, p.b.row_stride, p.b.batch_stride,                     //
                                     p.a.data, type, p.a.row_stride, p.a.batch_stride, &beta,              //
                                     p.c.data, type, p.c.row_stride, p.c.batch_stride,                     //
                                     p.batch, arithmetic, CUBLAS_GEMM_DEFAULT),
          "multiplying matrices");
  }

  std::shared_ptr<Backend> backend_;  ///< Its queue must outlive the handle.
  std::unique_ptr<cublasContext, cublasStatus_t (*)(cublasHandle_t)> handle_{nullptr, cublasDestroy};
};

TREFOIL_SERVICE(VendorProducts::service, Cublas);

}  // namespace
}  // namespace trefoil::slater
