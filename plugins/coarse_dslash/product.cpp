// The one hot kernel of the coarse levels: many small matrices, each times the vectors of all sources.
#include "access.hpp"

namespace trefoil::coarse_dslash {
namespace {

struct Product {
  Dense out;
  Factor factors[2];
  int factor_count;
};

}  // namespace
}  // namespace trefoil::coarse_dslash

#if TREFOIL_GPU
#include "product_gpu.hpp"
#else
#include "product_cpu.hpp"
#endif

namespace trefoil::coarse_dslash {

int panel_rows_for(int count, int rows) { return best_panel_rows(count, rows); }

void multiply(const Backend& backend, Dense out, const Factor& first, const std::optional<Factor>& second) {
  if (first.a.count == 0) return;
  const Product product{out, {first, second.value_or(first)}, second ? 2 : 1};
  first.a.half ? launch<true>(backend, product) : launch<false>(backend, product);
}

}  // namespace trefoil::coarse_dslash
