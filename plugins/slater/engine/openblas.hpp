// OpenBLAS, by the type of number. Matrices are row-major, and a transpose takes no conjugate.
#pragma once

#include <cblas.h>
#include <sys/mman.h>

#include <complex>
#include <string_view>
#include <tuple>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/types.hpp"

// LAPACK has no header in OpenBLAS's package.
extern "C" {
void dgetrf_(const blasint*, const blasint*, double*, const blasint*, blasint*, blasint*);
void zgetrf_(const blasint*, const blasint*, trefoil::Complex*, const blasint*, blasint*, blasint*);
void dgetri_(const blasint*, double*, const blasint*, const blasint*, double*, const blasint*, blasint*);
void zgetri_(const blasint*, trefoil::Complex*, const blasint*, const blasint*, trefoil::Complex*, const blasint*,
             blasint*);
}

namespace trefoil::slater::openblas {

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;

/// T in double.
template <class T>
using Wide = std::conditional_t<is_complex<T>, Complex, double>;

/// Of four functions in the order s, d, c, z, the one for T.
template <class T, class... Functions>
auto routine(Functions... functions) {
  return std::get<(is_complex<T> ? 2 : 0) + (std::is_same_v<T, Wide<T>> ? 1 : 0)>(std::tuple(functions...));
}

/// A factor as CBLAS takes it.
template <class T>
auto factor(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

template <class T>
struct Matrix {
  T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
};

/// y = alpha op(a) x + beta y
template <class T>
void gemv(double alpha, const Matrix<T>& a, CBLAS_TRANSPOSE op, const T* x, double beta, T* y) {
  routine<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(CblasRowMajor, op, a.rows, a.columns, factor(T(alpha)),
                                                                 a.data, a.stride, x, 1, factor(T(beta)), y, 1);
}

/// a += alpha x y^T
template <class T>
void ger(double alpha, const T* x, const T* y, const Matrix<T>& a) {
  routine<T>(cblas_sger, cblas_dger, cblas_cgeru, cblas_zgeru)(CblasRowMajor, a.rows, a.columns, factor(T(alpha)), x, 1,
                                                               y, 1, a.data, a.stride);
}

/// c = alpha a op(b) + beta c
template <class T>
void gemm(double alpha, const Matrix<T>& a, const Matrix<T>& b, CBLAS_TRANSPOSE op, double beta, const Matrix<T>& c) {
  routine<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(CblasRowMajor, CblasNoTrans, op, c.rows, c.columns,
                                                                 a.columns, factor(T(alpha)), a.data, a.stride, b.data,
                                                                 b.stride, factor(T(beta)), c.data, c.stride);
}

/// Inverts in place, and calls on_factor(f) for factors f of the determinant. False if one is zero. `work` has room for
/// `work_size` numbers, at least n.
template <class T, class OnFactor>
bool invert(T* a, blasint n, blasint* pivots, T* work, blasint work_size, const OnFactor& on_factor) {
  blasint status = 0;
  routine<T>(nullptr, dgetrf_, nullptr, zgetrf_)(&n, &n, a, &n, pivots, &status);
  if (status != 0) return false;
  for (blasint i = 0; i < n; ++i) on_factor(a[i * (std::size_t{1} + n)] * (pivots[i] == i + 1 ? 1.0 : -1.0));
  routine<T>(nullptr, dgetri_, nullptr, zgetri_)(&n, a, &n, pivots, work, &work_size, &status);
  return status == 0;
}

/// OpenBLAS maps 128 MiB for each thread that calls it, and tries for ever if `ulimit -v` forbids that. A further
/// thread also takes a stack and a heap of its own.
inline void require_address_space(int threads) {
  const std::size_t bytes = (std::size_t{130} * threads + std::size_t{72} * (threads - 1)) << 20U;
  void* const probe = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe == MAP_FAILED) {
    throw InputError(text("OpenBLAS needs {} more of address space; raise `ulimit -v`, or lower OMP_NUM_THREADS",
                          format_bytes(static_cast<double>(bytes))));
  }
  munmap(probe, bytes);
}

/// Whether OpenBLAS has fallen back on SSE3 beside AVX2, as it does on a processor that it does not know.
inline bool underuses_processor() {
#if defined(__x86_64__)
  return std::string_view(openblas_get_corename()) == "Prescott" && __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

/// While it lives, each call stays on the thread that makes it. The host program gets its own setting back.
class OneThread {
 public:
  OneThread() { openblas_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { openblas_set_num_threads(saved_); }

 private:
  int saved_ = openblas_get_num_threads();
};

}  // namespace trefoil::slater::openblas
