// The hot kernels of the coarse levels: many small matrices, each times the vectors of all sources.
#include "product.hpp"

#if TREFOIL_GPU
#include "fused_hops_gpu.hpp"
#include "product_gpu.hpp"
#include "product_tensor.hpp"
#else
#include "product_cpu.hpp"
#endif

namespace trefoil::coarse_dslash {

int panel_rows_for(int rows) { return best_panel_rows(rows); }

void multiply(const Backend& backend, Dense out, const Factor& first, const std::optional<Factor>& second,
              const std::optional<Step>& step) {
  if (first.selected.count == 0) return;
  const Product product(out, first, second, step);
#if TREFOIL_GPU
  if (try_tensor_cores(backend, product)) return;
#endif
  first.a.half ? launch<true>(backend, product) : launch<false>(backend, product);
}

std::unique_ptr<FusedHops> fused_hops() {
#if TREFOIL_GPU
  return std::make_unique<GpuFusedHops>();
#else
  return nullptr;
#endif
}

}  // namespace trefoil::coarse_dslash
