// The edge of the C API, and arrays in device memory. tests/python checks the layouts against formulas.
#include <cstring>
#include <deque>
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
  for (
      const char* keys :
      {"{}", R"({"axes": "zyxt", "directions": "txyz", "boundary": "spread", "normalisation": "mass"})",
       R"({"axes": "tzyx", "sites": "even_odd", "gamma_basis": "ukqcd", "boundary": "signed_links"})",
       R"({"directions": "tzyx", "direction_first": true, "flavour_first": true, "forces": "overwrite"})",
       R"({"sites": "even_odd", "link_theta": [0.3, 0, -1, 1], "flavour_first": true, "momenta": "anti_hermitian"})"}) {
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
    CHECK(relative_gap(device_links.read(), links) <= (layout.contains("link_theta") ? 1e-15 : 0));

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

    Doubles momenta = wavy((layout.contains("momenta") ? 40 : 32) * host_sites);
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
  fails(trefoil_set(c, "/version", "2"), "cannot change");
  fails(trefoil_set(c, "/host/grid", "[1, 1, 1, 1]"), "no key of the layout");
  fails(trefoil_set(c, "/host/axes", "ttyx"), "/host/axes: expected each of");
  fails(trefoil_set(c, "/host/gamma_bases", "ukqcd"), "did you mean \"gamma_basis\"");
  fails(trefoil_set(c, "/host/link_theta/4", "1"), "the list has 4 entries");
  fails(trefoil_remove(c, "/nodes/M"), "/nodes/S/operator: this names /nodes/M");
  fails(trefoil_remove(c, "/nodes/W"), "no node \"W\"");
  fails(trefoil_remove(c, "/nodes/W/mu"), "nothing here to remove");
  fails(trefoil_remove(c, "/nodes/M/kappa"), "kappa");
  fails(trefoil_remove(c, "/nodes/~"), "escape character");
  fails(trefoil_add_pair_force(c, "cg", 0, 1, &value, a, a, a), "expected an operator");
  fails(trefoil_add_pair_force(c, "M", 0, 1, &value, a, nullptr, a), "`right` is NULL");
  fails(trefoil_add_determinant_force(c, "S", 0, 1, &value, a, a, NAN, a), "`trace_log` is nan");
  const std::array<void*, 5> pieces{a, a, a, a, nullptr};
  fails(trefoil_get_links(c, "U", trefoil_pieces(c, 0, pieces.data())), "no pieces");
  fails(trefoil_get_links(c, "U", trefoil_pieces(c, 4, nullptr)), "no pieces");
  fails(trefoil_get_links(c, "U", trefoil_pieces(c, 5, pieces.data())), "no 5 pieces of equal size");
  double* const spent = trefoil_pieces(c, 4, &pieces[1]);
  fails(trefoil_get_links(c, "U", spent), "piece 3 of an array is NULL");
  fails(trefoil_get_links(c, "U", spent), "only the next call");
  CHECK(trefoil_pieces(nullptr, 4, pieces.data()) == nullptr);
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

/// An array in pieces, which lie on the host and on the device in turn.
class Scattered {
 public:
  Scattered(const HostContext& context, const Doubles& values, int count) : context_(context.get()) {
    const std::ptrdiff_t size = std::ssize(values) / count;
    for (auto first = values.begin(); first != values.end(); first += size) {
      on_device_.push_back(on_device(context, on_host_.emplace_back(first, first + size)));
      pointers_.push_back(pointers_.size() % 2 == 0 ? on_host_.back().data() : on_device_.back().data());
    }
  }

  double* array() const { return trefoil_pieces(context_, static_cast<int>(pointers_.size()), pointers_.data()); }

  Doubles joined() const {
    Doubles all;
    for (std::size_t n = 0; n < pointers_.size(); ++n) {
      std::ranges::copy(n % 2 == 0 ? on_host_[n] : on_device_[n].read(), std::back_inserter(all));
    }
    return all;
  }

 private:
  trefoil_context* context_;
  std::deque<Doubles> on_host_;
  std::vector<slater::Array<double>> on_device_;
  std::vector<void*> pointers_;
};

TEST_CASE("an array in pieces gives what it gives in one") {
  const HostContext context = host_context({{"direction_first", true}});
  trefoil_context* c = context.get();
  Doubles links(72 * host_sites);
  succeeds(trefoil_get_links(c, "U", links.data()));
  succeeds(trefoil_set(c, "/nodes/U/seed", "8"));
  succeeds(trefoil_set_links(c, "U", Scattered(context, links, 4).array()));
  const Scattered back(context, Doubles(links.size()), 3);
  succeeds(trefoil_get_links(c, "U", back.array()));
  CHECK(back.joined() == links);

  for (const int count : {1, 2, 3, 4}) {  // Pieces hold both fields, one each, or parts of them.
    const Doubles x = wavy(24 * host_sites);
    const Scattered in(context, x, count);
    const Scattered out(context, Doubles(x.size()), count);
    Doubles wanted(x.size());
    succeeds(trefoil_apply(c, "S", 0, 2, x.data(), wanted.data()));
    succeeds(trefoil_apply(c, "S", 0, 2, in.array(), out.array()));
    CHECK(out.joined() == wanted);
    succeeds(trefoil_shift(c, "U", 1, 1, 0, 6, 2, x.data(), wanted.data()));
    succeeds(trefoil_shift(c, "U", 1, 1, 0, 6, 2, in.array(), out.array()));
    CHECK(out.joined() == wanted);

    const Doubles weights{0.3, -2};
    Doubles momenta = wavy(32 * host_sites);
    const Scattered spread(context, momenta, count);
    succeeds(trefoil_add_solution_force(c, "S", 0, 2, weights.data(), x.data(), momenta.data()));
    succeeds(trefoil_add_solution_force(c, "S", 0, 2, weights.data(), in.array(), spread.array()));
    CHECK(spread.joined() == momenta);
  }
}

TEST_CASE("forces between vectors are the derivatives of their products") {
  const HostContext context =
      host_context({{"gamma_basis", "ukqcd"}, {"normalisation", "mass"}, {"boundary", "spread"}},
                   Json::parse(R"({"S": {"rho": 0.2}, "D": {"csw": 1.1},
                                               "E": {"type": "schur", "operator": "D", "parity": "even"}})"));
  trefoil_context* c = context.get();
  const Doubles weights{0.7, -0.4};
  constexpr double log_weight = -2;
  constexpr double step = 1e-4;
  Doubles links(72 * host_sites);
  succeeds(trefoil_get_links(c, "U", links.data()));

  // U_x(0) turns by exp(i w lambda_3).
  const auto check_force = [&](const auto& add_force, const auto& action) {
    Doubles values;
    for (const double w : {step, -step, 0.0}) {
      Doubles moved = links;
      for (int n = 0; n < 6; ++n) reinterpret_cast<Complex*>(moved.data())[n] *= std::polar(1.0, n < 3 ? w : -w);
      succeeds(trefoil_set_links(c, "U", moved.data()));
      if (w != 0) values.push_back(action());
    }
    Doubles momenta(32 * host_sites);
    succeeds(add_force(momenta.data()));
    CHECK(std::abs(momenta[2]) > 1e-2);
    CHECK(std::abs((values[0] - values[1]) / (2 * step) - momenta[2]) < 2e-6);
  };

  using Case = std::tuple<const char*, std::size_t, int>;
  for (const Case& tested : {Case{"M", 24, 0},
                             {"D", 48, TREFOIL_ADJOINT},
                             {"S", 12, TREFOIL_GAMMA5},
                             {"S", 12, TREFOIL_ADJOINT | TREFOIL_GAMMA5},
                             {"E", 24, 0}}) {
    const char* const op = std::get<0>(tested);
    const std::size_t size = std::get<1>(tested) * host_sites;
    const int flags = std::get<2>(tested);
    INFO(std::string(op), " with the flags ", flags);
    const Doubles x = wavy(2 * size);
    const Doubles y(x.rbegin(), x.rend());
    const auto sum_over_image = [&](const auto& term) {
      Doubles image(x.size());
      succeeds(trefoil_apply(c, op, flags, 2, x.data(), image.data()));
      long double sum = 0;
      for (std::size_t n = 0; n < x.size(); ++n) sum += weights[n / size] * term(image[n], y[n]);
      return static_cast<double>(sum);
    };
    check_force(
        [&](double* p) { return trefoil_add_pair_force(c, op, flags, 2, weights.data(), y.data(), x.data(), p); },
        [&] { return sum_over_image(std::multiplies()); });
    if (op[0] == 'M' || op[0] == 'D') continue;

    for (const double* phi : {y.data(), static_cast<const double*>(nullptr)}) {
      const auto action = [&] {
        double log = 0;
        succeeds(op[0] == 'S' ? trefoil_trace_log(c, "M", TREFOIL_EVEN, &log)
                              : trefoil_trace_log(c, "D", TREFOIL_ODD, &log));
        return log_weight * log -
               sum_over_image([&](double a, double b) { return std::pow(phi != nullptr ? a - b : a, 2); });
      };
      check_force(
          [&](double* p) {
            return trefoil_add_determinant_force(c, op, flags, 2, weights.data(), x.data(), phi, log_weight, p);
          },
          action);
    }
  }
}

TEST_CASE("a normal with `adjoint` is A A^dagger") {
  const HostContext context = host_context({{"normalisation", "mass"}}, Json::parse(R"({
    "S": {"symmetric": true}, "N": {"type": "normal", "operator": "S", "adjoint": true}})"));
  for (const char* symmetric : {"true", "false"}) {
    succeeds(trefoil_set(context.get(), "/nodes/S/symmetric", symmetric));
    Doubles x = wavy(12 * host_sites);
    for (const int flags : {int{TREFOIL_ADJOINT}, 0})
      succeeds(trefoil_apply(context.get(), "S", flags, 1, x.data(), x.data()));
    CHECK(relative_gap(host_image(context, "N", 12), x) < 1e-14);
    succeeds(trefoil_solve(context.get(), "cg", "N", 0, 1, x.data(), x.data(), nullptr));
    CHECK(relative_gap(x, wavy(x.size())) < 1e-8);
  }
}

TEST_CASE("what is removed is gone, with its memory, and may come again") {
  const HostContext context = host_context();
  trefoil_context* c = context.get();
  const MemoryPool& pool = context_of(c).backend()->pool();
  const Doubles before = host_image(context);
  const std::size_t declared = pool.declared();
  for (int round = 0; round < 2; ++round) {
    succeeds(trefoil_set(c, "/nodes/W", R"({"type": "stout", "gauge": "U", "rho": 0.1})"));
    succeeds(trefoil_set(c, "/nodes/X", R"({"type": "twisted_clover", "gauge": "W", "kappa": 0.1, "csw": 1})"));
    Doubles x = before;
    succeeds(trefoil_solve(c, "cg", "X", 0, 1, x.data(), x.data(), nullptr));
    CHECK(pool.declared() > declared);
    for (const char* node : {"/nodes/X", "/nodes/W"}) succeeds(trefoil_remove(c, node));
    CHECK(pool.declared() == declared);
    fails(trefoil_solve(c, "cg", "X", 0, 1, x.data(), x.data(), nullptr), "no node \"X\"");
  }

  succeeds(trefoil_set(c, "/host/gamma_basis", "ukqcd"));
  CHECK(host_image(context) == host_image(host_context({{"gamma_basis", "ukqcd"}})));
  for (int round = 0; round < 2; ++round) {
    for (const char* key : {"/host/gamma_basis", "/nodes/M/boundary"}) succeeds(trefoil_remove(c, key));
  }
  CHECK(host_image(context) == host_image(host_context(Json::object(), {{"M", {{"boundary", nullptr}}}})));
}

TEST_CASE("a multigrid keeps its vectors unless a key of their setup changes") {
  const HostContext context = host_context(Json::object(), Json::parse(R"({"mg": {
    "type": "multigrid", "operator": "M", "levels": [{"block": [2, 2, 2, 2], "vectors": 4,
                                                      "setup_solver": {"type": "cg", "max_iterations": 3}}]}})"));
  trefoil_context* c = context.get();
  const auto work_after = [&](const char* pointer, const char* value) {
    INFO(std::string(pointer));
    succeeds(trefoil_set(c, pointer, value));
    succeeds(trefoil_multigrid(c, "mg", TREFOIL_UPDATE));
    const char* report = nullptr;
    succeeds(trefoil_report(c, &report));
    const Json done = Json::parse(report)["nodes"]["/nodes/mg"];
    return std::pair<int, int>(done["setups"], done["refreshes"]);
  };
  const auto solution = [&] {
    Doubles x = host_image(context);
    succeeds(trefoil_solve(c, "mg", "M", 0, 1, x.data(), x.data(), nullptr));
    return x;
  };
  const Doubles first = solution();
  CHECK(work_after("/nodes/mg/levels/0/mu_factor", "3") == std::pair(0, 0));
  CHECK(solution() != first);
  succeeds(trefoil_remove(c, "/nodes/mg/levels/0/mu_factor"));
  CHECK(solution() == first);

  CHECK(work_after("/nodes/mg/levels/0/smoother", R"({"type": "mr", "max_iterations": 2})") == std::pair(0, 0));
  CHECK(work_after("/nodes/mg/precision", "double") == std::pair(0, 0));
  succeeds(trefoil_multigrid(c, "mg", TREFOIL_REFRESH));
  CHECK(work_after("/nodes/mg/levels/0/refresh_solver", R"({"type": "cg", "max_iterations": 2})") == std::pair(0, 1));
  CHECK(work_after("/nodes/mg/levels/0/setup_solver/max_iterations", "2") == std::pair(1, 0));
  CHECK(work_after("/nodes/mg/levels/0/block/2", "3") == std::pair(1, 0));
  CHECK(work_after("/nodes/mg/seed", "5") == std::pair(1, 0));
}

TEST_CASE("the flow's spatial plaquette and energy are those of a field in one plane") {
  for (const int e : {1, 3}) {
    const HostContext context = host_context(Json::object(), {{"U", {{"start", "cold"}, {"lattice", {4, 4, 4, 4}}}}});
    std::vector<Complex> links(256 * 36);
    succeeds(trefoil_get_links(context.get(), "U", reinterpret_cast<double*>(links.data())));
    for (int site = 0; site < 256; ++site) {  // U_e = exp(i pi x lambda_3 / 2): a plaquette is diag(i, -i, 1).
      links[36 * site + 9 * e + 4] = std::conj(links[36 * site + 9 * e] = std::polar(1.0, M_PI * (site % 4) / 2));
    }
    succeeds(trefoil_set_links(context.get(), "U", reinterpret_cast<double*>(links.data())));
    const char* text = nullptr;
    succeeds(
        trefoil_run_task(context.get(), R"({"type": "flow", "gauge": "U", "until": 0.02, "spatial": true})", &text));
    const Json run = Json::parse(text);
    CHECK(relative_gap({run["energy"][0], run["spatial_energy"][0], run["spatial_plaquette"][0]},
                       {2, e == 1 ? 2.0 : 0.0, e == 1 ? 7.0 / 9 : 1}) < 1e-14);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
