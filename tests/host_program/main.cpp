// A program that owns MPI, and lends Trefoil four of its five ranks, in reverse and with t counting fastest.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <mpi.h>

#include "trefoil/core/launcher.hpp"
#include "trefoil/core/run.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace {

constexpr const char* job = R"({
  "version": 1,
  "nodes": {
    "U": {"type": "gauge_start", "lattice": [4, 2, 2, 8], "start": "hot"},
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.12, "mu": 0.1, "csw": 1}
  },
  "tasks": [{"type": "pion_correlator", "operator": "M", "solver": {"type": "cg", "tolerance": 1e-13}}]
})";

TEST_CASE("a host's communicator and rank order give the answer of one process") {
  using namespace trefoil;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm lent = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, -rank, &lent);
  if (lent == MPI_COMM_NULL) return;

  const auto ranks = load_mpi(Registry())->adopt(MPI_Comm_c2f(lent));
  MPI_Comm_free(&lent);
  Context spread({.backend = "cpu", .partition = {ranks, Coordinate{2, 1, 1, 2}, {3, 2, 1, 0}}});
  Graph graph(spread, Job::parse(job));
  const Coordinate origin{2 * ((4 - rank) / 2), 0, 0, 4 * ((4 - rank) % 2)};
  CHECK((graph.node<GaugeField>("U")->links().lattice().origin() == origin));

  Context alone({.backend = "cpu"});
  Graph whole(alone, Job::parse(job));
  const std::vector<double> got = run(graph).report["tasks"][0].at("correlator");
  const std::vector<double> wanted = run(whole).report["tasks"][0].at("correlator");
  for (int t = 0; t < 8; ++t) CHECK(std::abs(got.at(t) / wanted.at(t) - 1) < 1e-10);
}

}  // namespace

int main(int count, char** words) {
  MPI_Init(&count, &words);
  const int status = doctest::Context(count, words).run();
  MPI_Finalize();
  return status;
}
