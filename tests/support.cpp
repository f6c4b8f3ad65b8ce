#define DOCTEST_CONFIG_IMPLEMENT
#include "support.hpp"

#include <cstdlib>
#include <iostream>
#include <set>
#include <sstream>

#include "trefoil/core/launcher.hpp"

namespace trefoil::test {
namespace {

std::string environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

const Partition& launched_partition() {
  static const Partition partition = [] {
    Partition launched{join_launched_processes(Registry())};
    if (const std::string grid = environment("TREFOIL_TEST_GRID", ""); !grid.empty()) {
      launched.grid = Json::parse("[" + grid + "]").get<Coordinate>();
    }
    return launched;
  }();
  return partition;
}

/// What `download` would give if one rank held the whole lattice.
std::vector<Complex> whole_values(const Field& field) {
  const Space& space = field.space();
  const Lattice& lattice = field.lattice();
  const bool all = space.sites == Sites::all;
  const std::vector<Complex> mine = download(field);
  std::vector<Complex> whole(volume(lattice.global()) / (all ? 1 : 2) * space.components);
  for (int n = 0; n < space.local_sites(); ++n) {
    Coordinate x = all ? coordinate_at(n, lattice.local()) : lattice.coordinate_of(space.first_part(), n);
    for (int d = 0; d < dimensions; ++d) x[d] += lattice.origin()[d];
    const std::int64_t position = lexicographic(x, lattice.global()) / (all ? 1 : 2);
    std::copy_n(&mine[std::int64_t{n} * space.components], space.components, &whole[position * space.components]);
  }
  lattice.communicator().sum({reinterpret_cast<double*>(whole.data()), 2 * whole.size()});
  return whole;
}

bool is_of_the_plain_reference(const Field& field) {
  return field.backend().name() == "reference" && !field.lattice().has_halos();
}

/// Whether any test ran, which doctest's own status does not say.
struct Tally final : doctest::IReporter {
  static inline bool runs = false;  ///< Otherwise doctest only lists or helps.
  static inline bool started = false;
  static inline std::set<std::string> suites;
  static inline std::set<std::string> suites_with_skips;

  explicit Tally(const doctest::ContextOptions& /*options*/) {}
  void test_run_start() override { runs = true; }
  void test_case_start(const doctest::TestCaseData& test) override {
    started = true;
    suites.insert(test.m_test_suite);
  }
  void test_case_skipped(const doctest::TestCaseData& test) override {
    suites.insert(test.m_test_suite);
    if (test.m_skip) suites_with_skips.insert(test.m_test_suite);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
};

REGISTER_LISTENER("tally", 0, Tally);

constexpr int skipped = 77;

/// After a run without a failure. A filter that matches nothing throws, and a suite that skips all its tests is
/// skipped.
int status_of_filters(const std::vector<std::string>& words) {
  constexpr std::string_view option = "--test-suite=";
  bool has_skips = false;
  for (const std::string& word : words) {
    if (!word.starts_with(option) || word.find_first_of("*?") != std::string::npos) continue;
    std::istringstream names(word.substr(option.size()));
    for (std::string name; std::getline(names, name, ',');) {
      if (!Tally::suites.contains(name)) throw InputError(text("there is no test suite \"{}\"", name));
      has_skips = has_skips || Tally::suites_with_skips.contains(name);
    }
  }
  if (Tally::started) return 0;
  if (has_skips && words.size() == 1) return skipped;
  throw InputError("no test matches the filters");
}

}  // namespace

bool tests_the_reference() noexcept {
  const char* backend = std::getenv("TREFOIL_TEST_BACKEND");
  return backend != nullptr && std::string_view(backend) == "reference" && std::getenv("TREFOIL_TEST_GRID") == nullptr;
}

std::vector<std::string> halos_to_compare(std::vector<std::string> forced_halos) {
  if (tests_the_reference()) std::erase(forced_halos, "");
  return forced_halos;
}

std::unique_ptr<Context> tested_context(const std::string& forced_halos) {
  ContextOptions options{.backend = environment("TREFOIL_TEST_BACKEND", "cpu"), .partition = launched_partition()};
  for (const char axis : forced_halos) options.partition.forced_halos.at(axis_names.find(axis)) = true;
  auto context = std::make_unique<Context>(options);
  context->backend()->poison_buffers = true;
  return context;
}

std::unique_ptr<Context> reference_context() { return std::make_unique<Context>(ContextOptions{"reference"}); }

std::string source_file(const std::string& relative_path) {
  return environment("TREFOIL_SOURCE", ".") + "/" + relative_path;
}

Nodes::Nodes(std::unique_ptr<Context> context, const Json& nodes)
    : context_(std::move(context)), graph_(*context_, {{{"version", 1}, {"nodes", nodes}, {"tasks", Json::array()}}}) {
  graph_.load();
}

Json random_operator(const Coordinate& extents, const Json& keys) {
  Json nodes = {{"U", {{"type", "gauge_start"}, {"lattice", extents}, {"start", "hot"}, {"seed", 7}}},
                {"M", {{"type", "twisted_clover"}, {"gauge", "U"}, {"kappa", 0.13}, {"mu", 0.1}, {"csw", 1.769}}}};
  nodes["M"].update(keys);
  return nodes;
}

Field noise(const Space& space, int seed) {
  Field field(space);
  fill_gaussian(field, RandomStream(seed, "test"));
  return field;
}

Field gathered(const Field& from, const Space& space) {
  const std::vector<Complex> whole = whole_values(from);
  REQUIRE(whole.size() == space.local_sites() * space.components);
  Field result(space);
  upload(result, whole);
  return result;
}

double distance(const Field& a, const Field& b) {
  if (&a.backend() != &b.backend() && a.space().precision == b.space().precision && is_of_the_plain_reference(a) &&
      is_of_the_plain_reference(b)) {
    FAIL("this compares the reference with itself; use halos_to_compare, or skip it if tests_the_reference");
  }
  const std::vector<Complex> got = whole_values(a);
  const std::vector<Complex> wanted = whole_values(b);
  REQUIRE(got.size() == wanted.size());
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    difference += std::norm(got[i] - wanted[i]);
    size += std::norm(wanted[i]);
  }
  return std::sqrt(difference / size);
}

}  // namespace trefoil::test

int main(int count, char** words) {
  using namespace trefoil::test;
  try {
    tested_context();
    const int status = doctest::Context(count, words).run();
    return status != 0 || !Tally::runs ? status : status_of_filters({words + 1, words + count});
  } catch (const trefoil::BackendUnusable& error) {
    std::cout << error.what() << '\n';
    return skipped;
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
