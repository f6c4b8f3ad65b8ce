// The cpu backend: SIMD across sites, and OpenMP. It is built once per instruction set.
#include <algorithm>

#include "../common/host_threads.hpp"
#include "../common/kernels.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/timing.hpp"

namespace trefoil {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Context& context) : threads_(thread_count(context.communicator())) {}

  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return text("{}, {} thread{}", TREFOIL_VARIANT, threads_, threads_ == 1 ? "" : "s");
  }
  const BlasKernels& blas() const override { return sdk_blas_kernels(); }
  const LayoutKernels& layout() const override { return sdk_layout_kernels(); }
  int host_threads() const override { return threads_; }

  /// The triad a = b + s c with ordinary stores, on three arrays of 256 MiB, counting 24 bytes an element; best of 8.
  double measure_bandwidth() override {
    constexpr std::size_t count = std::size_t{1} << 25U;
    const std::unique_ptr<std::byte, void (*)(std::byte*)> memory(
        MemoryPool::host_allocator().allocate(3 * count * sizeof(double)), MemoryPool::host_allocator().release);
    if (!memory) throw std::runtime_error("out of memory for the bandwidth test");
    auto* const a = reinterpret_cast<double*>(memory.get());
    double* const b = a + count;
    double* const c = b + count;
#pragma omp parallel for simd num_threads(threads_) schedule(static)
    for (std::size_t i = 0; i < count; ++i) a[i] = b[i] = c[i] = static_cast<double>(i);
    double best = 0;
    for (int repeat = 0; repeat < 8; ++repeat) {
      const Stopwatch watch;
#pragma omp parallel for simd num_threads(threads_) schedule(static)
      for (std::size_t i = 0; i < count; ++i) a[i] = b[i] + 3 * c[i];
      best = std::max(best, 3 * sizeof(double) * count / watch.seconds());
    }
    return best;
  }

 private:
  int threads_;
};

TREFOIL_SERVICE("backend", CpuBackend);

}  // namespace
}  // namespace trefoil
