// The kernels of staggered quarks, domain walls and open boundaries, against the reference plugin.
#include <limits>

#include "operator_checks.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::test {
namespace {

struct Kind {
  Json nodes;
  double roundings;  ///< As in compare_operator_with_reference.
};

/// Each rank has these extents.
std::vector<Kind> kinds(Coordinate extents) {
  const Coordinate grid = tested_context()->partition().grid.value_or(Coordinate{1, 1, 1, 1});
  for (int d = 0; d < dimensions; ++d) extents[d] = grid[d] > 1 ? 4 * grid[d] : extents[d];
  const auto with = [&](const char* keys) {
    Json nodes = random_operator(extents);
    nodes["M"] = Json::parse(keys);
    nodes["M"].update({{"gauge", "U"}, {"boundary", {0.3, 0, 1, -0.5}}});
    return nodes;
  };
  Json open = random_operator(extents, {{"cf", 1.3}});
  open["U"]["open"] = true;
  // The projection of HISQ magnifies the last bits of random links, and Moebius has up to five passes.
  return {
      {with(R"({"type": "naive_staggered", "mass": 0.1})"), 1},
      {with(R"({"type": "hisq", "mass": 0.1, "epsilon": -0.2})"), 10},
      {with(R"({"type": "moebius", "ls": 2, "m5": 1.8, "mass": 0.05})"), 2},
      {with(
           R"({"type": "moebius", "ls": 4, "m5": 1.4, "b5": [1.5, 0.7, 0.6, 1], "c5": [0.5, -0.3, -0.4, 0], "mass": 0.1})"),
       2},
      {open, 1}};
}

Field derivative_of(Nodes& nodes, int pairs) {
  std::vector<Field> fields;
  while (std::ssize(fields) <= pairs) fields.push_back(noise(nodes.op()->space(), static_cast<int>(fields.size())));
  Field force = noise(nodes.gauge()->link_space(), 0);
  ability<LinkDerivative>(*nodes.op())
      ->add_derivative(force, Fields(fields).first(pairs), Fields(fields).last(pairs), TraceLog{Parity::even, 0.7});
  return force;
}

TEST_SUITE_BEGIN("fermion_kernels");

TEST_CASE("every form and precision matches the reference, also where a long link winds round twice") {
  for (const auto& [nodes, roundings] : kinds({6, 2, 2, 4})) compare_operator_with_reference(nodes, "", roundings);
}

TEST_CASE("domain walls match the reference with as many slices as a team of a GPU holds, and with more") {
  for (const int slices : {12, 14}) {
    Json nodes = kinds({2, 2, 2, 2})[2].nodes;
    nodes["M"].update({{"ls", slices}, {"b5", 1.5}, {"c5", 0.5}});
    compare_operator_with_reference(nodes, "", 2);
  }
}

TEST_CASE("halos of every depth give the same operator") {
  for (const auto& [nodes, roundings] : kinds({4, 4, 4, 4})) compare_operator_with_reference(nodes, "xyzt", roundings);
  compare_operator_with_reference(kinds({2, 2, 4, 10})[1].nodes, "t", 10);  // It has an interior.
}

TEST_CASE("derivatives match the reference, for more pairs than one launch takes") {
  for (const Kind& kind : kinds({4, 2, 2, 4})) {
    const Json& job = kind.nodes;
    INFO(job.dump());
    Nodes reference(reference_context(), job);
    const Field wanted = derivative_of(reference, 17);
    for (const char* halos : {"", "xt"}) {
      Nodes tested(tested_context(halos), job);
      CHECK(distance(derivative_of(tested, 17), wanted) < kind.roundings * 1e-14);
    }
  }
}

TEST_CASE("a batch gives the bits of its sources taken one at a time") {
  for (const Kind& kind : kinds({2, 2, 2, 4})) {
    for (const char* halos : {"", "t"}) {
      Nodes nodes(tested_context(halos), kind.nodes);
      check_batch(in_precision(schur_complement(nodes.op(), {}), Precision::single), 18, Adjoint::no);
      check_batch(in_precision(schur_complement(nodes.op(), {Parity::even, true}), Precision::half), 5, Adjoint::yes);
    }
  }
}

TEST_CASE("a NaN in the links reaches the result in every precision") {
  for (const Kind& kind : kinds({2, 2, 2, 4})) {
    Nodes nodes(tested_context(), kind.nodes);
    upload(nodes.gauge()->modify(),
           std::vector<Complex>(GaugeField::components, std::numeric_limits<double>::quiet_NaN()), 9);
    for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
      const OperatorPtr op = in_precision(nodes.op(), precision);
      CHECK(std::isnan(norm2(applied(*op, noise(op->space(), 1))).read_real().front()));
    }
  }
}

TEST_CASE("the physical fields of domain walls match the reference") {
  const auto results = [](Nodes nodes) {
    const PhysicalFields& walls = *ability<PhysicalFields>(*nodes.op());
    const std::array fields{Field(nodes.op()->space()), Field(walls.physical_space()), Field(walls.physical_space())};
    walls.import_source(fields[0], noise(walls.physical_space(), 1));
    walls.export_solution(fields[1], noise(nodes.op()->space(), 2));
    ability<FifthDimension>(*nodes.op())->export_midpoint(fields[2], noise(nodes.op()->space(), 2));
    return fields;
  };
  const Json job = kinds({2, 4, 2, 4})[3].nodes;
  const auto got = results({tested_context("y"), job});
  const auto wanted = results({reference_context(), job});
  for (std::size_t n = 0; n < got.size(); ++n) CHECK(distance(got[n], wanted[n]) < 2e-15);
}

TEST_CASE("the flow with open boundaries matches the reference") {
  Json job = kinds({4, 2, 2, 6}).back().nodes;
  job["V"] = {{"type", "flowed"}, {"gauge", "U"}, {"until", 0.1}, {"step", 0.05}};
  Nodes reference(reference_context(), job);
  for (const char* halos : {"", "xt"})
    CHECK(distance(Nodes(tested_context(halos), job).gauge("V")->links(), reference.gauge("V")->links()) < 1e-14);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
