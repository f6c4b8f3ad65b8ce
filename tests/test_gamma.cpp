#include "support.hpp"
#include "trefoil/field/gamma.hpp"

namespace trefoil::test {
namespace {

bool same_matrix(const SpinMatrix& a, const SpinMatrix& b) {
  return std::ranges::equal(a, b, [](SpinEntry x, SpinEntry y) { return x.column == y.column && x.value == y.value; });
}

TEST_SUITE_BEGIN("fields");

TEST_CASE("the gamma matrices are those of the conventions, and obey their algebra") {
  const Complex i(0, 1);
  CHECK(same_matrix(gamma(0), {{3, -i}, {2, -i}, {1, i}, {0, i}}));
  CHECK(same_matrix(gamma(1), {{3, -1}, {2, 1}, {1, 1}, {0, -1}}));
  CHECK(same_matrix(gamma(2), {{2, -i}, {3, i}, {0, i}, {1, -i}}));
  CHECK(same_matrix(gamma(3), {{2, -1}, {3, -1}, {0, -1}, {1, -1}}));
  CHECK(same_matrix(gamma(3) * gamma(0) * gamma(1) * gamma(2), gamma5()));
  CHECK(same_matrix(tau(1) * tau(2), i * tau(3)));
  for (int d = 0; d < dimensions; ++d) {
    CHECK(same_matrix(gamma(d) * gamma(d), unit_matrix(4)));
    CHECK(same_matrix(gamma(d) * gamma5(), -gamma5() * gamma(d)));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
