#include "plan.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::multigrid {
namespace {

constexpr std::size_t most_levels = 3;
/// On a GPU, a lattice of so many sites costs only launches and messages.
constexpr std::int64_t most_small_sites = 1024;
/// The rows of a dense inverse: so many pay on a GPU even along a trajectory, and so many may be asked for.
constexpr std::int64_t most_cheap_rows = 2048;
constexpr std::int64_t most_direct_rows = 8192;

std::int64_t direct_rows(const Space& coarse) {
  return volume(coarse.lattice->global()) / coarse.lattice->parts() * coarse.components;
}

void choose(Json& level, const char* key, const Json& value) {
  if (!level.contains(key)) level[key] = value;
}

/// The first of the wanted extents that fits, and if possible leaves an even lattice, which has even-odd blocks.
int choose_extent(const Lattice& lattice, int d, const std::vector<int>& wanted) {
  const auto fits = [&](int extent) { return lattice.local()[d] % extent == 0; };
  for (const int extent : wanted) {
    if (fits(extent) && lattice.global()[d] / extent % 2 == 0) return extent;
  }
  const auto found = std::ranges::find_if(wanted, fits);
  return found != wanted.end() ? *found : 1;
}

Coordinate choose_block(const Lattice& lattice, bool finest) {
  const int shortest = std::ranges::min(lattice.global());
  Coordinate block{};
  for (int d = 0; d < dimensions; ++d) {
    const bool long_side = lattice.global()[d] >= 2 * shortest;
    block[d] = choose_extent(lattice, d,
                             finest      ? std::vector{4, 3, 6, 5, 2}
                             : long_side ? std::vector{4, 2, 3}
                                         : std::vector{2, 3});
  }
  return block;
}

/// A further level pays once a Krylov solve on this lattice costs more than its overheads.
bool worth_coarsening(const Space& space) {
  const std::int64_t most_sites = space.backend->uses_host_memory() ? 256 : most_small_sites;
  return volume(space.lattice->global()) > most_sites && volume(choose_block(*space.lattice, false)) >= 4;
}

void check_block(const Coordinate& block, const Lattice& lattice, const std::string& path) {
  std::vector<Fault> faults;
  for (int d = 0; d < dimensions; ++d) {
    const int extent = lattice.local()[d];
    if (extent % block[d] == 0) continue;
    std::vector<std::string> divisors;
    for (int n = extent > 3 ? 2 : 1; n <= extent; ++n) {
      if (extent % n == 0) divisors.push_back(std::to_string(n));
    }
    faults.push_back({path, text("{} does not divide the local {} extent {}; use {}", block[d], axis_names[d], extent,
                                 join(divisors))});
  }
  if (!faults.empty()) throw InputError(faults);
}

/// The components of the smallest aggregate: it has no room for more orthogonal vectors.
std::int64_t aggregate_size(const Coordinate& block, int components, Chirality chirality) {
  std::array<std::int64_t, 2> counts{};
  for (int c = 0; c < components; ++c) ++counts[chirality.of(c, 0)];
  if (chirality.by_parity) return volume(block) / 2 * components;
  return volume(block) * (counts[1] == 0 ? counts[0] : std::min(counts[0], counts[1]));
}

Aggregation aggregate(Json& level, const Space& fine, Chirality chirality, bool finest, const Config& config,
                      const std::string& path) {
  const Lattice& lattice = *fine.lattice;
  choose(level, "block", choose_block(lattice, finest));
  const auto block = level["block"].get<Coordinate>();
  check_block(block, lattice, path + "/block");

  const std::int64_t room = aggregate_size(block, fine.components, chirality);
  constexpr std::int64_t fewest_vectors = 4;
  if (finest && config.has("vectors")) {
    choose(level, "vectors", config.get<int>("vectors"));
    if (level["vectors"] != config.get<int>("vectors")) {
      config.fail("vectors", text("the first level has {} vectors; remove this key", level["vectors"].dump()));
    }
  }
  choose(level, "vectors", std::clamp<std::int64_t>(room / 2, fewest_vectors, finest ? 24 : 32));
  const int vectors = level["vectors"];
  if (vectors > room) {
    throw InputError(path + "/vectors",
                     text("a block of {} has room for {} vectors, not {}; use fewer, or a larger block",
                          to_string(block), room, vectors));
  }
  Coordinate extents{};
  for (int d = 0; d < dimensions; ++d) extents[d] = lattice.global()[d] / block[d];
  return {fine, std::make_shared<Lattice>(extents, lattice.grid(), config.context().partition()), chirality, vectors};
}

Json polynomial(int degree) { return {{"type", "polynomial"}, {"max_iterations", degree}}; }

Json gcr_to(double tolerance) {
  return {{"type", "gcr"}, {"restart", 8}, {"max_iterations", 8}, {"tolerance", tolerance}};
}

/// Near maximal twist, the coarsest solver stalls on a lighter quark. A direct solve does not, but the level above it
/// then needs more steps. The upper limit spares the heavier quarks that share the setup.
int coarsest_mu_factor(double twist, bool on_gpu, bool direct) {
  const double wanted_twist = on_gpu && !direct ? 0.0036 : 0.0012;
  const double least = direct ? 1 : 2;
  return static_cast<int>(twist == 0 ? least : std::clamp(std::round(wanted_twist / std::abs(twist)), least, 32.0));
}

/// On a GPU, a small coarsest lattice costs only launches and sums, and a polynomial needs no sum.
Json coarsest_solver(bool small, double mu_factor) {
  constexpr double light_quark = 8;
  if (small) return polynomial(mu_factor > light_quark ? 32 : 24);
  Json solver = gcr_to(0.15);
  solver["preconditioner"] = polynomial(16);
  return solver;
}

/// Why a level cannot be solved directly; empty if it can.
std::string obstacle_to_direct(const Json& level, const Space& coarse, bool last, const CoarseKernels& kernels) {
  if (!kernels.inverts()) return "the coarse kernels of this backend have no inverse; remove this key";
  if (!last) return "only the coarsest lattice is solved directly; move this key to the last level";
  for (const char* key : {"coarse_solver", "deflation"}) {
    if (level.contains(key)) return text("a direct solve has no use for `{}`; remove one of them", key);
  }
  if (!level.value("gather", true)) return "a direct solve needs the whole lattice; remove `gather`";
  if (direct_rows(coarse) <= most_direct_rows) return "";
  return text("the inverse would have {} rows, and may have {}; use larger blocks, or remove this key",
              direct_rows(coarse), most_direct_rows);
}

void choose_solvers(Json& level, const Space& coarse, bool finest, bool last, bool k_cycle, bool may_be_direct,
                    double twist) {
  const bool on_gpu = !coarse.backend->uses_host_memory();
  const bool small = last && on_gpu && k_cycle && !finest && volume(coarse.lattice->global()) <= most_small_sites;
  if (small && may_be_direct && direct_rows(coarse) <= most_cheap_rows) choose(level, "direct", true);
  const bool direct = level.value("direct", false);
  choose(level, "mu_factor", last && !finest ? coarsest_mu_factor(twist, on_gpu, direct) : 1);
  choose(level, "smoother", polynomial(finest || !k_cycle ? 6 : 4));
  if (direct) return;
  if (last) {
    choose(level, "coarse_solver", coarsest_solver(small && !level.contains("deflation"), level["mu_factor"]));
  } else if (k_cycle) {
    choose(level, "coarse_solver", gcr_to(0.2));
  }
}

/// Bootstraps need only rough vectors to start from. A refresh has only to remove the roughness of one step of the
/// links.
void choose_setup(Json& level, bool finest, bool bootstraps, bool on_gpu, const Json& precision) {
  Json refresh = polynomial(finest ? 8 : 6);
  Json setup{{"type", "cg"}, {"max_iterations", 30}};
  if (!bootstraps) {
    setup["max_iterations"] = 150;
  } else if (finest) {
    setup = {{"type", "ca_gcr"}, {"restart", 6}, {"max_iterations", on_gpu ? 24 : 36}};
  }
  if (finest) setup["precision"] = refresh["precision"] = precision;
  choose(level, "setup_solver", setup);
  choose(level, "refresh_solver", refresh);
}

void check_keys(const Json& level, bool last, bool k_cycle, const std::string& path) {
  if (!last && level.contains("deflation")) {
    throw InputError(path + "/deflation", "only the coarsest lattice is deflated; move this key to the last level");
  }
  if (!last && !k_cycle && level.contains("coarse_solver")) {
    throw InputError(path + "/coarse_solver",
                     "a V cycle solves on the coarsest lattice alone; remove this key, or set `cycle` to K");
  }
}

}  // namespace

bool is_direct(const Config& level) { return level.find<bool>("direct").value_or(false); }

bool gathers(const Config& level, const Aggregation& aggregation, bool last) {
  const Lattice& coarse = *aggregation.coarse_lattice;
  if (is_direct(level)) return coarse.has_halos();
  const bool possible = last && !level.has("deflation");
  const bool pays = !aggregation.fine.backend->uses_host_memory() && coarse.communicator().size() > 1 &&
                    volume(coarse.global()) <= most_small_sites;
  const bool wanted = level.find<bool>("gather").value_or(possible && pays);
  if (wanted && !possible)
    level.fail("gather", "only the last level is gathered, and only without `deflation`; remove this key");
  return wanted;
}

std::vector<Aggregation> settle_levels(const Config& config, const OperatorPtr& op) {
  if (!config.has("precision")) {
    const Precision usual = op->space().backend->uses_host_memory() ? Precision::single : Precision::half;
    config.settle("precision", name_of(in_precision(op, usual) ? usual : op->space().precision));
    if (!config.has("storage")) config.settle("storage", "half");
  }
  const Json precision = config.json().at("precision");
  if (!config.has("storage")) config.settle("storage", precision == "half" ? "half" : "single");

  Json levels = config.json().value("levels", Json());
  const bool automatic = levels.is_null();
  if (!config.has("bootstraps")) config.settle("bootstraps", !automatic && levels[0].contains("setup_solver") ? 0 : 2);
  const bool k_cycle = config.get<std::string>("cycle") == "K";
  const auto kernels = config.context().service<CoarseKernels>();
  std::vector<Aggregation> aggregations;
  Space space = op->space();
  Chirality chirality = ability<Stencil>(*op)->chirality();
  for (bool last = false; !last;) {
    const std::size_t n = aggregations.size();
    const std::string path = config.path(text("levels/{}", n));
    if (automatic) levels.push_back(Json::object());
    const Aggregation& made = aggregations.emplace_back(aggregate(levels[n], space, chirality, n == 0, config, path));
    space = made.coarse();
    chirality = {made.vectors};
    last = automatic ? n + 1 == most_levels || !worth_coarsening(space) : n + 1 == levels.size();
    check_keys(levels[n], last, k_cycle, path);
    const std::string obstacle = obstacle_to_direct(levels[n], space, last, *kernels);
    if (levels[n].value("direct", false) && !obstacle.empty()) throw InputError(path + "/direct", obstacle);
    choose_solvers(levels[n], space, n == 0, last, k_cycle, obstacle.empty(), ability<Stencil>(*op)->twist());
    choose_setup(levels[n], n == 0, config.get<int>("bootstraps") > 0, !space.backend->uses_host_memory(), precision);
  }
  config.settle("levels", levels);
  return aggregations;
}

}  // namespace trefoil::multigrid
