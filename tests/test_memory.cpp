// Memory that stays flat, memory that runs out, and fields beyond 32-bit indices.
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support.hpp"

namespace trefoil::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

std::size_t address_space() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

struct Holdings {
  explicit Holdings(const Backend& backend) : free_on_device(backend.uses_host_memory() ? 0 : backend.free_memory()) {
#if __GLIBC_PREREQ(2, 33)
    const auto info = mallinfo2();
#else
    const auto info = mallinfo();
#endif
    heap = info.uordblks + info.hblkhd;
  }

  std::size_t free_on_device;
  std::size_t heap = 0;
  std::ptrdiff_t open_files = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
};

/// Builds multigrid inside a mixed-precision solver, solves, and destroys it all.
void solve_once(Context& context) {
  Json nodes = random_operator({4, 4, 2, 2});
  nodes.update(Json::parse(R"({
    "mg": {"type": "multigrid", "operator": "M",
           "levels": [{"block": [2, 2, 2, 2], "vectors": 4, "setup_solver": {"type": "cg", "max_iterations": 3}}]},
    "solver": {"type": "even_odd", "tolerance": 1e-8,
               "solver": {"type": "gcr", "precision": "single", "preconditioner": "mg"}}})"));
  Graph graph(context, {{{"version", 1}, {"nodes", nodes}, {"tasks", Json::array()}}});
  graph.load();
  const OperatorPtr op = graph.node<Operator>("M");
  const Field x(op->space());
  const bool converged = graph.node<Solver>("solver")->bind(op)->solve(x, noise(op->space(), 1)).front().converged;
  if (!converged) FAIL("the solve did not converge");
}

/// The heap may grow by less than 200 bytes a round, which the allocator's own caches explain.
void require_flat(const Backend& backend, const std::function<void()>& round) {
  for (int n = 0; n < 20; ++n) round();
  const Holdings before(backend);
  for (int n = 0; n < 100; ++n) round();
  const Holdings after(backend);
  CHECK(after.heap < before.heap + 20'000);
  CHECK(after.free_on_device >= before.free_on_device);
  CHECK(after.open_files == before.open_files);
}

/// Holds nearly all of a backend's memory. A host would promise more than it has, so it gets a limit first.
class Ballast {
 public:
  explicit Ballast(Backend& backend) : pool_(backend.pool()) {
    getrlimit(RLIMIT_AS, &limit_);
    const rlimit lower{address_space() + 256 * mebibyte, limit_.rlim_max};
    if (backend.uses_host_memory()) REQUIRE(setrlimit(RLIMIT_AS, &lower) == 0);
    for (std::size_t bytes = 4096 * mebibyte; bytes >= 4 * mebibyte;) {
      try {
        blocks_.emplace_back(pool_.take(bytes), bytes);
      } catch (const std::runtime_error&) {
        bytes /= 2;
      }
    }
  }
  Ballast(const Ballast&) = delete;
  Ballast& operator=(const Ballast&) = delete;
  ~Ballast() {
    for (const auto& [block, bytes] : blocks_) pool_.give_back(block, bytes);
    pool_.trim();
    setrlimit(RLIMIT_AS, &limit_);
  }

 private:
  MemoryPool& pool_;
  rlimit limit_{};
  std::vector<std::pair<std::byte*, std::size_t>> blocks_;
};

TEST_SUITE("memory") {
  TEST_CASE("a hundred graphs in one context leave the memory flat") {
    const auto context = tested_context();
    require_flat(*context->backend(), [&] { solve_once(*context); });
  }

  TEST_CASE("a hundred contexts leave the memory flat") {
    const auto observer = tested_context();
    require_flat(*observer->backend(), [] { solve_once(*tested_context("t")); });
  }

  TEST_CASE("the limit is the tightest of the process's own control groups, less what each one uses") {
    const auto root = std::filesystem::temp_directory_path() / text("trefoil-groups-{}", getpid());
    const auto write = [&](const std::string& name, const char* contents) {
      std::filesystem::create_directories((root / name).parent_path());
      std::ofstream(root / name) << contents;
    };
    write("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    write("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
    write("sys/fs/cgroup/slurm/job_7/memory.max", "5000\n");
    write("sys/fs/cgroup/slurm/job_7/memory.stat", "anon 300\nfile 4000\n");
    write("sys/fs/cgroup/slurm/job_8/memory.max", "10\n");
    CHECK(control_group_memory(root) == 4700);

    write("proc/self/cgroup", "8:cpu,cpuacct:/other\n7:memory:/slurm/job_7\n");
    write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "9000\n");
    write("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "2000\n");
    write("sys/fs/cgroup/memory/slurm/job_7/memory.stat", "rss 1\ntotal_rss 500\n");
    CHECK(control_group_memory(root) == 1500);
    std::filesystem::remove_all(root);
  }

  TEST_CASE("a batched solve takes no more memory than it declares, with any operator and with halos") {
    const Json operators = Json::parse(R"([
      {"type": "twisted_clover", "kappa": 0.05, "mu": 0.3, "csw": 1},
      {"type": "twisted_clover_doublet", "kappa": 0.05, "mubar": 0.3, "epsbar": 0.1},
      {"type": "moebius", "ls": 2, "m5": 1, "b5": 1.5, "c5": 0.5, "mass": 0.5},
      {"type": "hisq", "mass": 0.5}])");
    const Json methods = Json::parse(R"([
      {"type": "cg"}, {"type": "cg", "precision": "half"}, {"type": "bicgstab"}, {"type": "mr"},
      {"type": "gcr", "restart": 2}, {"type": "cg", "preconditioner": {"type": "chebyshev", "degree": 3}}])");
    constexpr int sources = 4;
    for (const Json& op : operators) {
      for (std::size_t n = 0; n < 4 * methods.size(); ++n) {
        Json job = random_operator({4, 4, 4, 4});
        job["M"] = op;
        job["M"]["gauge"] = "U";
        job["solver"] = methods[n / 4];
        job["solver"]["max_iterations"] = 3;
        if (n % 2 == 1) job["solver"] = {{"type", "even_odd"}, {"solver", job["solver"]}};
        const char* halos = n % 4 < 2 ? "" : "xyzt";
        INFO(op.dump(), job["solver"].dump(), halos);
        Nodes nodes(tested_context(halos), job);
        const auto solver = nodes.solver(nodes.op());
        const std::vector<Field> b(sources, noise(nodes.op()->space(), 1));
        const auto x = make_fields(nodes.op()->space(), sources);
        solver->solve(x, b);  // It makes the stored links.
        MemoryPool& pool = x.front().backend().pool();
        const std::size_t declared = pool.in_use() + solver->workspace(sources);
        const std::size_t earlier_peak = pool.peak();
        // A block that reaches the earlier peak lets the next peak be that of the solve alone.
        const Buffer filler(x.front().space().backend, earlier_peak - pool.in_use());
        filler.data();
        solver->solve(x, b);
        constexpr double with_sums = 1.02;
        CHECK(pool.peak() - filler.size() <= with_sums * declared);
      }
    }
  }

  TEST_CASE("a solve that runs out of memory says so, and gives its usual bits once there is room") {
    Json job = random_operator({16, 16, 16, 16}, {{"kappa", 0.05}});
    job["U"]["start"] = "cold";
    job["solver"] = {{"type", "cg"}, {"tolerance", 1e-2}};
    Nodes nodes(tested_context(), job);
    const Field b = noise(nodes.op()->space(), 1);
    const Field x(b.space());
    const auto solver = nodes.solver(nodes.op());
    REQUIRE(solver->solve(x, b).front().converged);
    const std::vector<Complex> usual = download(x);
    const std::size_t in_use = x.backend().pool().in_use();
    {
      const Ballast ballast(x.backend());
      CHECK_THROWS_WITH_AS(solver->solve(x, b), doctest::Contains("out of memory: "), std::runtime_error);
    }
    CHECK(x.backend().pool().in_use() == in_use);
    set_zero(x);
    REQUIRE(solver->solve(x, b).front().converged);
    CHECK((download(x) == usual));
  }
}

/// The values of one site of a field on all sites.
std::vector<Complex> values_at(const Field& field, const Coordinate& site) {
  std::vector<Complex> values(field.space().components);
  download(field, values, lexicographic(site, field.lattice().local()));
  return values;
}

void check_long_vector(const Coordinate& extents) {
  const auto context = tested_context();
  const Space space{context->backend(), distribute(extents, context->partition()), 192, Precision::half};
  const Field x(space);
  const Coordinate last{extents[0] - 1, extents[1] - 1, extents[2] - 1, extents[3] - 1};
  fill_point(x, last, 191);
  CHECK(norm(x) == doctest::Approx(1).epsilon(2 * epsilon(Precision::half)));
  axpby(2.0, x, 1.0, x);
  CHECK(values_at(x, last)[191].real() == doctest::Approx(3).epsilon(2 * epsilon(Precision::half)));
  const std::vector<Complex> by_time = dot_by_time(x, x);
  CHECK(by_time.back().real() == doctest::Approx(9).epsilon(4 * epsilon(Precision::half)));
  CHECK(std::count(by_time.begin(), by_time.end(), 0.0) == extents[3] - 1);
}

/// With a period of 4 in each direction, a lattice must repeat what one period gives, up to its last site.
void check_periodic_links(const Coordinate& extents) {
  const Coordinate period{4, 4, 4, 4};
  Json job = random_operator(period, {{"boundary", {0, 0, 0, 0}}, {"csw", 0}});  // A clover term would not fit.
  job["large U"] = {{"type", "gauge_start"}, {"lattice", extents}};
  job["large M"] = job["M"];
  job["large M"]["gauge"] = "large U";
  Nodes nodes(tested_context(), job);
  const auto repeat = [&](const Field& to, const Field& from) {
    Coordinate filled = period;
    copy_box(to, {}, from, {}, filled);
    for (int d = 0; d < dimensions; ++d) {
      for (Coordinate origin{}; (origin[d] += period[d]) < extents[d];) copy_box(to, origin, to, {}, filled);
      filled[d] = extents[d];
    }
  };
  repeat(nodes.gauge("large U")->modify(), nodes.gauge()->links());
  const auto kernels = nodes.context().service<GaugeKernels>();
  const double plaquette = kernels->plaquette(nodes.gauge()->links());
  CHECK(std::abs(kernels->plaquette(nodes.gauge("large U")->links()) - plaquette) < 1e-12);

  const OperatorPtr small_op = in_precision(nodes.op(), Precision::half);
  const OperatorPtr large_op = in_precision(nodes.op("large M"), Precision::half);
  const Field small_in = noise(small_op->space(), 1);
  const Field small_out(small_in.space());
  const Field large_in(large_op->space());
  const Field large_out(large_op->space());
  repeat(large_in, small_in);
  small_op->apply(small_out, small_in);
  large_op->apply(large_out, large_in);
  const double copies = static_cast<double>(volume(extents)) / static_cast<double>(volume(period));
  CHECK(norm(large_out) == doctest::Approx(std::sqrt(copies) * norm(small_out)).epsilon(epsilon(Precision::half)));
  for (const int x : {2, 3}) {
    const auto got = values_at(large_out, {extents[0] - 4 + x, extents[1] - 1, extents[2] - 1, extents[3] - 1});
    const auto wanted = values_at(small_out, {x, 3, 3, 3});
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(std::abs(got[i] - wanted[i]) < 16 * epsilon(Precision::half));
  }
}

TEST_SUITE("memory") {
  TEST_CASE("the checks of large fields hold on small ones") {
    check_long_vector({4, 4, 4, 6});
    check_periodic_links({8, 4, 8, 12});
  }
}

// These need a card of 80 GB; tools/gpu-check large runs them.
TEST_SUITE("large" * doctest::skip()) {
  TEST_CASE("a vector of 2.2e9 complex numbers in each parity is addressed and summed to its end") {
    check_long_vector({64, 64, 64, 88});
  }

  TEST_CASE("links of 2.2e9 reals in each parity give the plaquette and the operator of their period") {
    check_periodic_links({64, 64, 64, 232});
  }
}

}  // namespace
}  // namespace trefoil::test
