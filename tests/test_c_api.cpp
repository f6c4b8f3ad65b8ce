// The edge of the C API, and arrays in device memory. tests/python checks the layouts against formulas.
#include <cstring>
#include <thread>

#include "support.hpp"
#include "trefoil/host/c_api.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil_slater.h"

namespace trefoil::test {
namespace {

using Doubles = std::vector<double>;
using HostContext = std::unique_ptr<trefoil_context, void (*)(trefoil_context*)>;

constexpr std::size_t host_sites = 4 * 2 * 6 * 4;

HostContext host_context(Json host = Json::object(), const Json& more_nodes = Json::object()) {
  const char* backend = std::getenv("TREFOIL_TEST_BACKEND");
  host.emplace("backend", backend != nullptr ? backend : "cpu");
  Json nodes = random_operator({4, 2, 6, 4}, {{"boundary", {0.3, 0, -1, 1}}});
  nodes.update(Json::parse(R"({
    "S": {"type": "schur", "operator": "M"},
    "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.13, "mubar": 0.1, "epsbar": 0.05},
    "cg": {"type": "cg"},
    "glue": {"type": "gauge_action", "beta": 6},
    "det": {"type": "determinant", "operator": "M", "solver": "cg"}})"));
  nodes.merge_patch(more_nodes);
  trefoil_context* made = nullptr;
  const std::string job = Json{{"version", 1}, {"host", host}, {"nodes", nodes}}.dump();
  REQUIRE_MESSAGE(trefoil_create(job.c_str(), nullptr, &made) == TREFOIL_OK, std::string(trefoil_last_error()));
  context_of(made).backend()->poison_buffers = true;
  return {made, trefoil_destroy};
}

void succeeds(trefoil_status status) { REQUIRE_MESSAGE(status == TREFOIL_OK, std::string(trefoil_last_error())); }

void fails(trefoil_status status, const char* phrase, trefoil_status wanted = TREFOIL_BAD_INPUT) {
  INFO(std::string(trefoil_last_error()));
  CHECK(status == wanted);
  CHECK(std::strstr(trefoil_last_error(), phrase) != nullptr);
}

Doubles wavy(std::size_t count) {
  Doubles values(count);
  for (std::size_t n = 0; n < count; ++n) values[n] = std::sin(1.0 + static_cast<double>(n * n % 1009));
  return values;
}

double relative_gap(const Doubles& got, const Doubles& wanted) {
  double gap = 0;
  double size = 0;
  for (std::size_t n = 0; n < wanted.size(); ++n) {
    gap += std::pow(got.at(n) - wanted[n], 2);
    size += std::pow(wanted[n], 2);
  }
  return std::sqrt(gap / size);
}

slater::Array<double> on_device(const HostContext& context, const Doubles& values) {
  slater::Array<double> array(context_of(context.get()).backend(), values.size());
  array.write(values);
  return array;
}

Doubles host_image(const HostContext& context, const char* op = "M", std::size_t per_site = 24) {
  Doubles values = wavy(per_site * host_sites);
  succeeds(trefoil_apply(context.get(), op, 0, 1, values.data(), values.data()));
  return values;
}

TEST_SUITE_BEGIN("c_api");

TEST_CASE("a host's layouts give the reference backend's arrays, in host and in device memory" *
          doctest::skip(tests_the_reference())) {
  for (const char* keys :
       {"{}", R"({"axes": "zyxt", "directions": "txyz", "boundary": "spread", "normalisation": "mass"})",
        R"({"axes": "tzyx", "sites": "even_odd", "gamma_basis": "ukqcd", "boundary": "signed_links"})"}) {
    INFO(std::string(keys));
    Json layout = Json::parse(keys);
    const HostContext tested = host_context(layout);
    layout["backend"] = "reference";
    const HostContext reference = host_context(layout);

    Doubles links(72 * host_sites);
    succeeds(trefoil_set(reference.get(), "/nodes/U/seed", "8"));
    succeeds(trefoil_get_links(reference.get(), "U", links.data()));
    const auto device_links = on_device(tested, links);
    succeeds(trefoil_set_links(tested.get(), "U", device_links.data()));
    device_links.clear();
    succeeds(trefoil_get_links(tested.get(), "U", device_links.data()));
    CHECK(device_links.read() == links);

    for (const auto& [op, per_site] : {std::pair{"M", 24}, {"S", 12}, {"D", 48}}) {
      const Doubles wanted = host_image(reference, op, per_site);
      CHECK(relative_gap(host_image(tested, op, per_site), wanted) < 1e-14);
      const auto array = on_device(tested, wavy(wanted.size()));
      succeeds(trefoil_apply(tested.get(), op, 0, 1, array.data(), array.data()));
      CHECK(relative_gap(array.read(), wanted) < 1e-14);
    }

    for (const auto& [direction, step] : {std::pair{0, +1}, {1, -1}, {3, +1}, {3, -1}}) {
      Doubles wanted = wavy(24 * host_sites);
      const auto array = on_device(tested, wanted);
      succeeds(trefoil_shift(reference.get(), "U", direction, step, 0.3, 12, 1, wanted.data(), wanted.data()));
      succeeds(trefoil_shift(tested.get(), "U", direction, step, 0.3, 12, 1, array.data(), array.data()));
      CHECK(relative_gap(array.read(), wanted) < 1e-14);
    }

    Doubles momenta = wavy(32 * host_sites);
    const auto device_momenta = on_device(tested, momenta);
    succeeds(trefoil_add_force(reference.get(), "glue", "U", -0.3, momenta.data()));
    succeeds(trefoil_add_force(tested.get(), "glue", "U", -0.3, device_momenta.data()));
    CHECK(relative_gap(device_momenta.read(), momenta) < 1e-14);
  }
}

TEST_CASE("a bad job is a status and a text, and makes no context") {
  const auto refused = [](const char* job, const char* phrase) {
    auto* made = reinterpret_cast<trefoil_context*>(&job);
    fails(trefoil_create(job, nullptr, &made), phrase);
    CHECK(made == nullptr);
  };
  refused(nullptr, "`job` is NULL");
  refused("{", "not valid JSON");
  refused("[]", "expected");
  refused(R"({"version": 1, "host": 3})", "/host: expected");
  refused(R"({"version": 1, "host": {"gamma_bases": "ukqcd"}})", "did you mean \"gamma_basis\"");
  refused(R"({"version": 1, "host": {"axes": "xxyz"}})", "/host/axes: expected each of");
  refused(R"({"version": 1, "host": {"backend": "abacus"}})", "not installed");
  refused(R"({"version": 1, "nodes": {"U": {"type": "gauge_file", "path": "absent"}}})", "absent");
  trefoil_destroy(nullptr);
}

TEST_CASE("a bad call names its cause, and changes nothing") {
  const HostContext context = host_context();
  trefoil_context* c = context.get();
  const Doubles before = host_image(context);
  Doubles array = wavy(72 * host_sites);
  double* a = array.data();
  double value = -1;
  fails(trefoil_apply(nullptr, "M", 0, 1, a, a), "`context` is NULL");
  fails(trefoil_apply(c, nullptr, 0, 1, a, a), "the name of an operator, got NULL");
  fails(trefoil_apply(c, "M", 0, 1, nullptr, a), "`in` is NULL");
  fails(trefoil_apply(c, "M", 0, 0, a, a), "`count` is 0");
  fails(trefoil_apply(c, "M", TREFOIL_GUESS, 1, a, a), "does not take the flags 2");
  fails(trefoil_apply(c, "glu", 0, 1, a, a), R"(no node "glu"; did you mean "glue")");
  fails(trefoil_apply(c, "cg", 0, 1, a, a), "expected an operator, got \"cg\"");
  fails(trefoil_solve_shifts(c, "cg", "M", 1, &value, a, a, nullptr), "a shift is -1");
  fails(trefoil_multigrid(c, "cg", TREFOIL_RESET), "expected a multigrid");
  fails(trefoil_multigrid(c, "cg", 3), "the request is 3");
  fails(trefoil_action(c, "det", "U", &value), "no pseudofermion yet");
  fails(trefoil_set_pseudofermion(c, "glue", a), "with a pseudofermion");
  fails(trefoil_add_force(c, "glue", "U", NAN, a), "finite");
  fails(trefoil_add_solution_force(c, "M", 0, 1, &value, a, a), "Schur complement");
  fails(trefoil_trace_log(c, "M", 2, &value), "the parity is 2");
  fails(trefoil_set_links(c, "U", a), "from SU(3)");
  fails(trefoil_set_links(c, "U", Doubles(array.size()).data()), "zero or not finite");
  fails(trefoil_set_number(c, "/nodes/M/kappa", -1), "/nodes/M/kappa: expected");
  fails(trefoil_set(c, "/nodes/W/mu", "1"), "no object or list at /nodes/W");
  fails(trefoil_set(c, "/host/axes", "tzyx"), "cannot change");
  fails(trefoil_set(c, "/nodes/det/operator", "S"), "/nodes/det/operator");
  CHECK(host_image(context) == before);
  CHECK(array == wavy(array.size()));
}

TEST_CASE("a solve that fails or is interrupted says so, and the next one works") {
  const HostContext context = host_context();
  const Doubles b = host_image(context);
  Doubles x(b.size());
  trefoil_result result{};
  const auto solve = [&] { return trefoil_solve(context.get(), "cg", "M", 0, 1, b.data(), x.data(), &result); };
  succeeds(trefoil_set_number(context.get(), "/nodes/cg/max_iterations", 3));
  fails(solve(), "after 3 iterations", TREFOIL_NOT_CONVERGED);
  CHECK((result.converged == 0 && result.iterations == 3 && result.true_residual < 1));

  succeeds(trefoil_set_number(context.get(), "/nodes/cg/max_iterations", 1000));
  const auto stop = [](void*, trefoil_message kind, const char*) { return kind == TREFOIL_PROGRESS ? 1 : 0; };
  succeeds(trefoil_set_monitor(context.get(), stop, nullptr));
  fails(solve(), "interrupted", TREFOIL_INTERRUPTED);
  succeeds(trefoil_set_monitor(context.get(), nullptr, nullptr));
  succeeds(solve());
  CHECK(relative_gap(x, wavy(x.size())) < 1e-9);
}

TEST_CASE("a source whose square is beyond the range of double is solved") {
  const HostContext context = host_context();
  for (const double size : {1e-160, 1e-290, 1e200}) {
    Doubles x = host_image(context);
    for (double& value : x) value *= size;
    succeeds(trefoil_solve(context.get(), "cg", "M", 0, 1, x.data(), x.data(), nullptr));
    for (double& value : x) value /= size;
    CHECK(relative_gap(x, wavy(x.size())) < 1e-9);
  }
}

TEST_CASE("a multigrid's setup shows its progress") {
  const HostContext context = host_context();
  succeeds(trefoil_set(context.get(), "/nodes/mg", R"({"type": "multigrid", "operator": "M", "bootstraps": 0,
                                                        "levels": [{"block": [2, 2, 2, 2], "vectors": 4}]})"));
  const auto stop = [](void*, trefoil_message kind, const char* line) {
    return kind == TREFOIL_PROGRESS && std::strstr(line, "/nodes/mg: setup, level 0") != nullptr ? 1 : 0;
  };
  succeeds(trefoil_set_monitor(context.get(), stop, nullptr));
  Doubles x = host_image(context);
  fails(trefoil_solve(context.get(), "mg", "M", 0, 1, x.data(), x.data(), nullptr), "interrupted", TREFOIL_INTERRUPTED);
}

TEST_CASE("a change that needs more memory than there is, is refused") {
  const HostContext context = host_context();
  const Doubles before = host_image(context);
  fails(trefoil_set(context.get(), "/nodes/U/lattice", "[128, 128, 128, 512]"), "of memory per rank");
  CHECK(host_image(context) == before);
}

TEST_CASE("two contexts coexist, each with its own thread and last error") {
  HostContext first = host_context();
  const HostContext second = host_context();
  const Doubles before = host_image(second);
  fails(trefoil_set(second.get(), "/nodes/M/nu", "0"), "\"nu\"");
  Doubles changed;
  std::thread other([&] {
    fails(trefoil_set(first.get(), "/nodes/M/xi", "0"), "\"xi\"");
    succeeds(trefoil_set_number(first.get(), "/nodes/M/mu", 0.5));
    changed = host_image(first);
  });
  CHECK(host_image(second) == before);
  other.join();
  CHECK(std::strstr(trefoil_last_error(), "\"nu\"") != nullptr);
  CHECK(relative_gap(changed, before) > 0.01);
  first.reset();
  CHECK(host_image(second) == before);
}

TEST_CASE("the Slater engine takes host and device arrays, and outlasts its context") {
  HostContext context = host_context();
  trefoil_slater* engine = nullptr;
  trefoil_slater_options options{};
  fails(trefoil_slater_create(context.get(), &options, &engine), "`electrons` is 0");
  options.electrons = 2;
  options.walkers = 1;
  succeeds(trefoil_slater_create(context.get(), &options, &engine));
  const auto row = on_device(context, {5, 6});
  const auto ratio = on_device(context, {0, 0});
  context.reset();

  const std::uint8_t yes = 1;
  fails(trefoil_slater_set(engine, Doubles{1, 2, 2, 4}.data()), "walker 0");
  succeeds(trefoil_slater_set(engine, Doubles{1, 2, 3, 4}.data()));
  fails(trefoil_slater_accept(engine, &yes), "no move to accept");
  fails(trefoil_slater_ratio(engine, 2, row.data(), nullptr, ratio.data(), nullptr), "electron");
  succeeds(trefoil_slater_ratio(engine, 1, row.data(), nullptr, ratio.data(), nullptr));
  CHECK(relative_gap(ratio.read(), {(6.0 - 10) / (4 - 6), 0}) < 1e-14);
  succeeds(trefoil_slater_accept(engine, &yes));
  Doubles determinant(3);
  succeeds(trefoil_slater_determinants(engine, determinant.data(), &determinant[1]));
  CHECK(relative_gap(determinant, {std::log(4.0), -1, 0}) < 1e-14);
  trefoil_slater_destroy(engine);
}

TEST_CASE("a host gets forces on its own links from nodes on smeared ones, and cannot set those") {
  const HostContext context = host_context(Json::object(), Json::parse(R"({
    "V": {"type": "stout", "gauge": "U", "rho": 0.1, "steps": 2},
    "M": {"gauge": "V"},
    "glue": {"gauge": "V"}})"));
  Doubles links(host_sites * 72);
  succeeds(trefoil_get_links(context.get(), "U", links.data()));
  fails(trefoil_set_links(context.get(), "V", links.data()), "/nodes/V follows another gauge field");

  // The actions are glue, |S x|^2 for a fixed x, and the trace-log. U_x(0) turns by exp(i w lambda_3).
  succeeds(trefoil_set_number(context.get(), "/nodes/V/rho", 0.12));
  const Doubles x = wavy(host_sites * 12);
  const auto actions = [&](double w) {
    Doubles moved = links;
    auto* u = reinterpret_cast<Complex*>(moved.data());
    for (int n = 0; n < 6; ++n) u[n] *= std::polar(1.0, n < 3 ? w : -w);
    succeeds(trefoil_set_links(context.get(), "U", moved.data()));
    Doubles values(3);
    Doubles image(x.size());
    succeeds(trefoil_action(context.get(), "glue", "U", values.data()));
    succeeds(trefoil_apply(context.get(), "S", 0, 1, x.data(), image.data()));
    for (const double part : image) values[1] += part * part;
    succeeds(trefoil_trace_log(context.get(), "M", TREFOIL_EVEN, &values[2]));
    return values;
  };
  std::vector<Doubles> momenta(3, Doubles(host_sites * 32));
  const double minus = -1;
  succeeds(trefoil_add_force(context.get(), "glue", "U", 1, momenta[0].data()));
  succeeds(trefoil_add_solution_force(context.get(), "S", 0, 1, &minus, x.data(), momenta[1].data()));
  succeeds(trefoil_add_trace_log_force(context.get(), "M", TREFOIL_EVEN, 1, momenta[2].data()));
  constexpr double step = 1e-4;
  const Doubles ahead = actions(step);
  const Doubles behind = actions(-step);
  for (int n = 0; n < 3; ++n) {
    CHECK(std::abs(momenta[n][2]) > 1e-3);
    CHECK(std::abs((ahead[n] - behind[n]) / (2 * step) - momenta[n][2]) < 1e-6);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
