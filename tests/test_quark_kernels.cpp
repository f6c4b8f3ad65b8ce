// The kernels of sources and contractions against the reference plugin. Under mpirun, the lattice grows with the grid.
#include <random>

#include "support.hpp"
#include "trefoil/service/contractions.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil::test {
namespace {

/// A time slice is no whole number of tiles.
class QuarkBench {
 public:
  explicit QuarkBench(std::unique_ptr<Context> context) : nodes_(std::move(context), nodes()) {}

  const Field& links() { return nodes_.gauge()->links(); }
  Space space(int components) { return {links().space().backend, links().space().lattice, components}; }
  const SourceKernels& sources() { return *nodes_.context().service<SourceKernels>(); }
  const ContractionKernels& contractions() { return *nodes_.context().service<ContractionKernels>(); }

  std::vector<Field> noises(int count, int first_seed = 0, int components = 12) {
    std::vector<Field> fields;
    fields.reserve(count);
    for (int n = 0; n < count; ++n) fields.push_back(noise(space(components), first_seed + n));
    return fields;
  }

 private:
  static Json nodes() {
    const Coordinate grid = tested_context()->partition().grid.value_or(Coordinate{1, 1, 1, 1});
    const Coordinate extents{6 * grid[0], 2 * grid[1], grid[2] == 1 ? 6 : 2 * grid[2], 2 * grid[3]};
    return {{"U", {{"type", "gauge_start"}, {"lattice", extents}, {"start", "hot"}}}};
  }

  Nodes nodes_;
};

void compare_quark_fields(double tolerance, const std::function<std::vector<Field>(QuarkBench&)>& compute) {
  QuarkBench reference(reference_context());
  const std::vector<Field> wanted = compute(reference);
  for (const std::string& halos : halos_to_compare()) {
    QuarkBench tested(tested_context(halos));
    const std::vector<Field> got = compute(tested);
    for (std::size_t n = 0; n < wanted.size(); ++n) CHECK(distance(got[n], wanted[n]) <= tolerance);
  }
}

TEST_SUITE_BEGIN("quark_kernels");

TEST_CASE("patterns and plane waves are the reference's, for any number of components") {
  compare_quark_fields(1e-14, [](QuarkBench& bench) {
    const RandomStream stream(3, "test");
    std::vector<Field> fields;
    for (const int components : {5, 12, 24}) {
      for (const Pattern& pattern :
           {Pattern{}, {.slices = {1, 2}, .noise = stream}, {.spin = 1, .noise = stream}, {{}, 1, 1}}) {
        bench.sources().fill(fields.emplace_back(bench.space(components)), pattern);
      }
      fields.push_back(noise(bench.space(components), 1));
      bench.sources().multiply(fields.back(), {{1, -0.5, 2, 0.5}, {3, 1, 0, 1}}, {1, 2});
    }
    return fields;
  });
}

TEST_CASE("smearing is the reference's, on all slices and on one") {
  struct Case {
    int components, fields, steps;
    Precision precision;
  };
  for (const Case& each : {Case{12, 2, 3, Precision::double_},
                           {3, 1, 2, Precision::double_},
                           {9, 6, 1, Precision::double_},
                           {24, 2, 2, Precision::single}}) {
    for (const std::optional<int> time : {std::optional<int>(), {0}, {1}}) {
      compare_quark_fields(10 * epsilon(each.precision), [&](QuarkBench& bench) {
        const std::vector<Field> psi = bench.noises(each.fields, 0, each.components);
        for (const Field& field : psi) {
          if (time) bench.sources().multiply(field, {}, TimeSlices::only(*time, field.lattice()));
        }
        bench.sources().smear(psi, bench.links(), {0.3, each.steps, {0.5, -1, 0.2}, each.precision}, time);
        return psi;
      });
    }
  }
}

TEST_CASE("diquarks are the reference's") {
  std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): the test is the same each time
  const auto pair = [&] { return SpinPair{static_cast<int>(generator() % 4), static_cast<int>(generator() % 4)}; };
  std::vector<DiquarkTerm> terms(24);
  for (int n = 0; n < std::ssize(terms); ++n) terms[n] = {{n % 3, n % 4}, pair(), pair(), Complex(n - 7, 2)};
  compare_quark_fields(1e-14, [&](QuarkBench& bench) {
    const std::vector<Field> out = make_fields(bench.space(12), 12);
    bench.contractions().diquarks(out, bench.noises(12), bench.noises(12, 12), terms);
    return out;
  });
}

TEST_CASE("projected bilinears are the reference's" * doctest::skip(tests_the_reference())) {
  const Projection projection{{{0, 0, 0}, {1, 0, -1}, {-2, 1, 0.5}, {0, 1, -1}}, {2, 1, 3, 1}};
  for (const int count : {1, 17}) {
    const auto compute = [&](QuarkBench bench) {
      return bench.contractions().bilinears(bench.noises(count), bench.noises(count, count), projection);
    };
    const std::vector<SpinBlock> got = compute(QuarkBench(tested_context()));
    const std::vector<SpinBlock> wanted = compute(QuarkBench(reference_context()));
    REQUIRE(got.size() == wanted.size());
    double error = 0;
    double size = 0;
    for (std::size_t n = 0; n < 16 * got.size(); ++n) {
      error += std::norm(got[n / 16][n % 16] - wanted[n / 16][n % 16]);
      size += std::norm(wanted[n / 16][n % 16]);
    }
    CHECK(std::sqrt(error / size) < 1e-14);
  }
}

TEST_CASE("smearing and projecting take the memory that they declare") {
  for (const std::string halos : {"", "xt"}) {
    for (const Precision precision : {Precision::double_, Precision::single}) {
      QuarkBench bench(tested_context(halos));
      const std::vector<Field> psi = bench.noises(12);
      const MemoryPool& pool = psi.front().backend().pool();
      const std::size_t held = pool.in_use();
      const Projection projection{{{0, 0, 0}, {1, 0, 1}}};
      bench.contractions().bilinears(psi, psi, projection);
      CHECK(pool.peak() <= held + bench.contractions().bilinears_workspace(bench.space(12), projection));
      const GaussianSteps steps{0.3, 2, {}, precision};
      bench.sources().smear(psi, bench.links(), steps, std::nullopt);
      CHECK(pool.peak() <= held + bench.sources().smear_workspace(bench.space(12), psi.size(), steps));
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
