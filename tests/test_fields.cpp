// Fields, linear algebra, random numbers and borders, against plain host arithmetic.
#include "support.hpp"

namespace trefoil::test {
namespace {

constexpr std::array all_precisions{Precision::double_, Precision::single, Precision::half};

/// 60 sites a parity fill no whole number of tiles on any backend.
Space small_space(const Context& context, int components, Precision precision = Precision::double_) {
  return {context.backend(), std::make_shared<Lattice>(Coordinate{6, 2, 2, 10}), components, precision};
}

Complex host_dot(const std::vector<Complex>& x, const std::vector<Complex>& y) {
  Complex sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += std::conj(x[i]) * y[i];
  return sum;
}

std::vector<Complex> host_axpby(Complex a, const std::vector<Complex>& x, Complex b, std::vector<Complex> y) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = a * x[i] + b * y[i];
  return y;
}

double host_distance(const Field& field, const std::vector<Complex>& wanted) {
  const std::vector<Complex> difference = host_axpby(1, download(field), -1, wanted);
  return std::sqrt(std::abs(host_dot(difference, difference) / host_dot(wanted, wanted)));
}

TEST_SUITE_BEGIN("fields");

TEST_CASE("a field keeps what is uploaded, to its precision, whatever its components and sites") {
  const auto context = tested_context();
  for (const int components : {1, 3, 12, 24, 36, 64}) {
    for (const Precision precision : all_precisions) {
      for (const Sites sites : {Sites::all, Sites::even, Sites::odd}) {
        INFO(components, " in ", name_of(precision));
        const Field field(small_space(*context, components, precision).with(sites));
        std::vector<Complex> values(field.space().local_sites() * components);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::polar(1.0 + i % 7, 0.1 * i);
        const std::size_t split = std::size_t{7} * components;
        upload(field, std::span(values).first(split));
        upload(field, std::span(values).subspan(split), 7);
        CHECK(host_distance(field, values) <= epsilon(precision));
      }
    }
  }
}

TEST_CASE("a parity shares its values with the full field") {
  const auto context = tested_context();
  const Field field(small_space(*context, 12));
  fill_point(field, {3, 1, 0, 7}, 5);
  CHECK(norm(field[Parity::odd]) == 1);
  CHECK(norm(field[Parity::even]) == 0);
  CHECK(download(field)[12 * lexicographic({3, 1, 0, 7}, field.lattice().local()) + 5] == 1.0);
  set_zero(field[Parity::odd]);
  CHECK(norm(field) == 0);
}

TEST_CASE("lattices with odd extents hold fields too") {
  const auto context = tested_context();
  const Space space{context->backend(), std::make_shared<Lattice>(Coordinate{3, 1, 5, 3}), 64, Precision::single};
  const Field field = noise(space, 1);
  CHECK(space.lattice->parts() == 1);
  CHECK(distance(field, noise({reference_context()->backend(), space.lattice, 64}, 1)) < epsilon(Precision::single));
  CHECK(norm2(field).read()[0].real() ==
        doctest::Approx(host_dot(download(field), download(field)).real()).epsilon(1e-13));
  CHECK_THROWS_AS(field[Parity::even], std::invalid_argument);
}

TEST_CASE("updates and sums match host arithmetic for every pair of precisions") {
  const auto context = tested_context();
  const Complex a(0.3, -1.1);
  const Complex b(-0.7, 0.2);
  for (const int components : {12, 3}) {
    for (const Precision first : all_precisions) {
      for (const Precision second : all_precisions) {
        INFO(components, " in ", name_of(first), " and ", name_of(second));
        const Field x = noise(small_space(*context, components, first), 1);
        const Field r = noise(x.space(), 2);
        const Field y = noise(x.space().with(second), 3);
        const auto host_x = download(x);
        const Complex product = host_dot(host_x, download(r));
        CHECK(std::abs(dot(x, r).read()[0] - product) < 1e-13 * std::abs(product));

        const double tolerance = 2 * epsilon(std::min(first, second));
        const auto sum = host_axpby(a, host_x, b, download(y));
        CHECK(std::abs(axpby_norm2(a, x, b, y).read()[0] / host_dot(sum, sum) - 1.0) < std::max(tolerance, 1e-14));
        CHECK(host_distance(y, sum) < tolerance);
        if (second < first) continue;

        const auto advanced = host_axpby(a, host_x, 1, download(y));
        axpy_xpby(a, x, y, r, b);
        CHECK(host_distance(y, advanced) < 2 * epsilon(second));
        CHECK(host_distance(x, host_axpby(1, download(r), b, host_x)) < 2 * epsilon(first));
      }
    }
  }
}

TEST_CASE("deferred steps equal the same steps taken one by one") {
  const auto context = tested_context();
  for (const Precision precision : all_precisions) {
    for (const int steps : {1, 5, most_deferred_steps}) {
      const Space space = small_space(*context, 24, precision);
      const Space fine = space.with(std::max(precision, Precision::single));
      std::vector<Field> r;
      std::vector<Field> p;
      std::vector<Field> x;
      std::vector<double> alpha;
      std::vector<double> beta;
      r.reserve(steps);
      for (int k = 0; k < steps; ++k) r.push_back(noise(space, k));
      constexpr int pairs = 11;
      for (int i = 0; i < pairs; ++i) {
        p.push_back(noise(fine, 100 + i));
        x.push_back(noise(fine, 200 + i));
      }
      for (int n = 0; n < pairs * steps; ++n) {
        alpha.push_back(std::sin(n));
        beta.push_back(std::cos(n));
      }
      take_deferred_steps(r, beta, p, alpha, x);
      for (int i = 0; i < pairs; ++i) {
        const Field plain_p = noise(fine, 100 + i);
        const Field plain_x = noise(fine, 200 + i);
        for (int k = 0; k < steps; ++k) {
          axpby(1.0, r[k], beta[i * steps + k], plain_p);
          axpby(alpha[i * steps + k], plain_p, 1.0, plain_x);
        }
        CHECK(std::max(distance(p[i], plain_p), distance(x[i], plain_x)) < 20 * epsilon(fine.precision));
      }
    }
  }
}

TEST_CASE("each field of a long batch meets its own coefficient from the device") {
  const auto context = tested_context();
  constexpr int count = 19;
  std::vector<Field> x;
  std::vector<Field> y;
  for (int i = 0; i < count; ++i) {
    x.push_back(noise(small_space(*context, 12), i));
    y.push_back(noise(small_space(*context, 12), 100 + i));
  }
  set_zero(x[17]);
  axpby(-(dot(x, y) / norm2(x)), x, 1.0, y);  // takes x out of y; 0 / 0 counts as 0
  const std::vector<Complex> overlaps = dot(x, y).read();
  const std::vector<double> norms = norm2(y).read_real();
  for (int i = 0; i < count; ++i) {
    CHECK(std::abs(overlaps[i]) < 1e-12);
    CHECK(norms[i] == norm2(y[i]).read_real()[0]);
  }
}

TEST_CASE("sums and combinations over long bases match host arithmetic, for each field of a batch") {
  const auto context = tested_context();
  constexpr int length = 19;
  const Complex b(-0.7, 0.2);
  for (const int components : {24, 3}) {
    for (const Precision precision : all_precisions) {
      INFO(components, " in ", name_of(precision));
      const Space space = small_space(*context, components, precision);
      std::vector<Field> bases;
      while (bases.size() < std::size_t{2} * length) bases.push_back(noise(space, static_cast<int>(bases.size())));
      const std::vector y{noise(space, 100), noise(space, 101)};
      const auto fresh = make_fields(space.with(Precision::double_), 2);
      const std::array before{download(y[0]), download(y[1])};
      const Scalars overlaps = dots(bases, y);
      const std::vector<Complex> a = overlaps.read();
      combine(a, bases, 0.0, fresh);
      const std::vector<Complex> norms = combine(overlaps, bases, b, y).read();
      for (int i = 0; i < 2; ++i) {
        std::vector<Complex> sum(before[i].size());
        for (int j = i * length; j < (i + 1) * length; ++j) {
          CHECK(std::abs(a[j] - host_dot(download(bases[j]), before[i])) < 1e-11);
          sum = host_axpby(a[j], download(bases[j]), 1, sum);
        }
        CHECK(host_distance(fresh[i], sum) < 1e-14);
        sum = host_axpby(b, before[i], 1, sum);
        CHECK(host_distance(y[i], sum) < 4 * epsilon(precision));
        CHECK(std::abs(norms[i] / host_dot(sum, sum) - 1.0) < std::max(4 * epsilon(precision), 1e-14));
      }
    }
  }
}

TEST_CASE("the heavy-quark residual and the mask of blocks match host arithmetic") {
  const auto context = tested_context();
  const Coordinate block{3, 2, 1, 5};
  for (const int components : {24, 3}) {
    for (const Precision precision : all_precisions) {
      INFO(components, " in ", name_of(precision));
      const Field r = noise(small_space(*context, components, precision), 1);
      const Field x = noise(r.space(), 2);
      const auto host_r = download(r);
      auto host_x = download(x);
      double mean = 0;
      for (int n = 0; n < 240; ++n) {
        const Coordinate site = coordinate_at(n, x.lattice().local());
        const bool kept = (site[0] / 3 + site[2] + site[3] / 5) % 2 == 1;
        double rr = 0;
        double xx = 0;
        for (int c = n * components; c < (n + 1) * components; ++c) {
          if (!kept) host_x[c] = 0;
          rr += std::norm(host_r[c]);
          xx += std::norm(host_x[c]);
        }
        mean += (kept ? rr / xx : 1) / 240;
      }
      keep_blocks(x, block, Parity::odd);
      CHECK(host_distance(x, host_x) <= epsilon(precision));
      CHECK(std::abs(heavy_quark_residual(r, x) - std::sqrt(mean)) < 10 * epsilon(precision));
    }
  }
}

TEST_CASE("norms survive values whose squares are not floats, and half precision carries NaN on") {
  const auto context = tested_context();
  for (const Precision precision : {Precision::single, Precision::half}) {
    const Field x = noise(small_space(*context, 12, precision), 1);
    const Field y(x.space());
    for (const double scale : {1e-25, 1e25}) {
      axpby(scale, x, 0.0, y);
      CHECK(std::abs(norm(y) / (scale * norm(x)) - 1) < epsilon(precision));
    }
    std::vector<Complex> site(12, 1.0);
    site[4] = std::nan("");
    upload(y, site, 11);
    CHECK(std::isnan(norm(y)));
  }
}

TEST_CASE("sums by time slice match host arithmetic") {
  const auto context = tested_context();
  for (const Precision precision : all_precisions) {
    const Field x = noise(small_space(*context, 24, precision), 1);
    const Field y = noise(x.space(), 2);
    const auto host_x = download(x);
    const auto host_y = download(y);
    std::vector<Complex> wanted(10);
    for (std::size_t i = 0; i < host_x.size(); ++i) wanted[i * 10 / host_x.size()] += std::conj(host_x[i]) * host_y[i];
    const std::vector<Complex> slices = dot_by_time(x, y);
    REQUIRE(slices.size() == 10);
    for (int t = 0; t < 10; ++t) CHECK(std::abs(slices[t] - wanted[t]) < 1e-12);
  }
}

TEST_CASE("noise has unit variance, and differs by seed, purpose and step") {
  const auto context = tested_context();
  const Field first(small_space(*context, 36));
  const Field other(first.space());
  const double count = 36 * 240;
  fill_gaussian(first, {1, "a", 0});
  CHECK(std::abs(norm2(first).read_real()[0] / count - 1) < 4 / std::sqrt(count));
  for (const RandomStream stream : {RandomStream(2, "a", 0), RandomStream(1, "b", 0), RandomStream(1, "a", 1)}) {
    fill_gaussian(other, stream);
    CHECK(std::abs(dot(first, other).read()[0]) < 4 * std::sqrt(count));
  }
}

TEST_CASE("fields that do not match are refused") {
  const auto context = tested_context();
  const Field x = noise(small_space(*context, 12), 1);
  CHECK_THROWS_AS(copy(Field(small_space(*context, 24)), x), std::invalid_argument);
  CHECK_THROWS_AS(copy(x[Parity::even], x[Parity::odd]), std::invalid_argument);
  CHECK_THROWS_AS(dot(x, Field(x.space().with(Precision::single))), std::invalid_argument);
  CHECK_THROWS_AS(axpby(std::vector<Complex>{1, 2}, x, 0.0, x), std::invalid_argument);
  CHECK_THROWS_AS(upload(x, std::vector<Complex>(24), 239), std::invalid_argument);
}

TEST_CASE("work fields come from the pool") {
  const auto context = tested_context();
  const MemoryPool& pool = context->backend()->pool();
  const Space space = small_space(*context, 12);
  const std::byte* address = noise(space.with(Sites::odd), 1).storage(1).data();
  CHECK(pool.in_use() == 0);
  const Field field(space.with(Sites::odd));
  CHECK(pool.in_use() == 0);
  CHECK(pool.declared() == field.space().bytes());
  CHECK(field.storage(1).data() == address);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
