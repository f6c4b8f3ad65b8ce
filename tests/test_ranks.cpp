// Run under mpirun: a lattice spread over the ranks gives the answers of the whole one.
#include "operator_checks.hpp"
#include "reaching_communicator.hpp"
#include "trefoil/field/halo.hpp"

namespace trefoil::test {
namespace {

/// Local extents of 6, 2, 4 and 2 on the grid that TREFOIL_TEST_GRID names.
Coordinate extents_for_grid() {
  const Coordinate grid = tested_context()->partition().grid.value();
  return {6 * grid[0], 2 * grid[1], 4 * grid[2], 2 * grid[3]};
}

TEST_SUITE_BEGIN("ranks");

TEST_CASE("the operator does not depend on the partition") {
  compare_operator_with_reference(random_operator(extents_for_grid()));
  compare_operator_with_reference(random_operator(extents_for_grid(), {{"boundary", {0.3, -0.7, 1, 0.5}}}), "xyzt");
}

TEST_CASE("a solve does not depend on the partition") {
  Json nodes = random_operator(extents_for_grid());
  nodes["solver"] = {{"type", "even_odd"}, {"solver", {{"type", "cg"}, {"precision", "half"}}}};
  solve_and_verify(nodes, 1e-12);
}

TEST_CASE("a border holds the neighbours' sites, corners included") {
  const auto context = tested_context("y");
  const Space space{context->backend(), distribute(extents_for_grid(), context->partition()), 3};
  const Lattice& lattice = *space.lattice;
  const auto whole = download(noise({context->backend(), std::make_shared<Lattice>(lattice.global()), 3}, 1));
  for (const int depth : {1, 2}) {
    const BorderedField bordered = with_border(noise(space, 1), depth);
    const std::vector<Complex> values = download(bordered.field);
    int wrong = 0;
    for (std::int64_t n = 0; n < bordered.field.space().local_sites(); ++n) {
      Coordinate x = coordinate_at(n, bordered.field.lattice().local());
      for (int d = 0; d < dimensions; ++d) {
        x[d] = (x[d] - bordered.margin[d] + lattice.origin()[d] + lattice.global()[d]) % lattice.global()[d];
      }
      wrong += values[3 * n + 2] != whole[3 * lexicographic(x, lattice.global()) + 2] ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a sum takes each rank once, and has the same bits on all") {
  Communicator& ranks = tested_context()->communicator();
  std::array values{std::ldexp(1.0, ranks.rank()), std::exp(7.3 * std::sin(ranks.rank() + 1))};
  ranks.sum(values);
  CHECK(values[0] == std::ldexp(1.0, ranks.size()) - 1);
  const std::vector<std::string> all = ranks.gather(text("{:a}", values[1]));
  CHECK(std::ranges::count(all, all.front()) == ranks.size());
}

TEST_CASE("an error on the last rank reaches all of them") {
  const auto context = tested_context();
  Communicator& ranks = context->communicator();
  const auto work = [&] {
    if (ranks.rank() == ranks.size() - 1) throw InputError("/nodes/U", "unreadable");
  };
  CHECK_THROWS_WITH_AS(fail_together(ranks, work), "/nodes/U: unreadable", InputError);
}

TEST_CASE("halos go straight to a communicator that reaches the device's memory") {
  const auto context = tested_context();
  Partition partition = context->partition();
  const auto direct = std::make_shared<ReachingCommunicator>(partition.communicator, context->backend());
  partition.communicator = direct;
  const Json nodes = random_operator(extents_for_grid());
  Nodes tested(std::make_unique<Context>(ContextOptions{.backend = context->backend()->name(), .partition = partition}),
               nodes);
  Nodes reference(reference_context(), nodes);
  const Field got(tested.op()->space());
  const Field wanted(reference.op()->space());
  const MemoryPool& staging = tested.context().backend()->pool(Memory::staging);
  REQUIRE(norm(noise(got.space(), 1)) > 0);
  const std::size_t for_sums = staging.peak();
  tested.op()->apply(got, noise(got.space(), 1));
  reference.op()->apply(wanted, noise(wanted.space(), 1));
  CHECK(distance(got, wanted) < 10 * epsilon(Precision::double_));
  CHECK(direct->transfers > 0);
  CHECK(staging.peak() == for_sums);
}

TEST_SUITE_END();

TEST_CASE("8x10x12x14 split in x gives the reference's operator, and its solution" *
          doctest::test_suite("split_in_x")) {
  Json nodes = random_operator({8, 10, 12, 14}, {{"kappa", 0.1}});
  compare_operator_with_reference(nodes);
  nodes["solver"] = {{"type", "cg"}, {"precision", "single"}};
  solve_and_verify(nodes, 1e-11);
}

}  // namespace
}  // namespace trefoil::test
