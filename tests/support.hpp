// What the tests share.
#pragma once

#include <doctest/doctest.h>

#include <memory>
#include <string>

#include "trefoil/core/format.hpp"
#include "trefoil/core/graph.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::test {

/// The backend under test, from TREFOIL_TEST_BACKEND, on all launched processes. Its buffers start as NaN.
std::unique_ptr<Context> tested_context(const std::string& forced_halos = "");

/// The reference backend, holding whole lattices in this process.
std::unique_ptr<Context> reference_context();

/// Whether the backend under test is the reference, on one process. A comparison with the reference then needs halos.
bool tests_the_reference() noexcept;

/// Those of the forced halos with which the backend under test differs from the reference.
std::vector<std::string> halos_to_compare(std::vector<std::string> forced_halos = {"", "xyzt"});

/// A file of the source tree, from the folder that TREFOIL_SOURCE names.
std::string source_file(const std::string& relative_path);

/// The named nodes of a job, built and loaded.
class Nodes {
 public:
  Nodes(std::unique_ptr<Context> context, const Json& nodes);

  Context& context() const { return *context_; }
  std::shared_ptr<GaugeField> gauge(const std::string& name = "U") { return graph_.node<GaugeField>(name); }
  template <class T>
  std::shared_ptr<T> node(const std::string& name) {
    return graph_.node<T>(name);
  }
  Json settled(const std::string& name) const { return graph_.effective_job()["nodes"][name]; }
  Json reports() const { return graph_.node_reports(); }
  OperatorPtr op(const std::string& name = "M") { return graph_.node<Operator>(name); }
  std::unique_ptr<BoundSolver> solver(const OperatorPtr& op) { return graph_.node<Solver>("solver")->bind(op); }

 private:
  std::unique_ptr<Context> context_;
  Graph graph_;
};

/// A hot field "U", and a twisted-clover operator "M" on it with further `keys`.
Json random_operator(const Coordinate& extents, const Json& keys = Json::object());

/// Gaussian noise. The same seed gives the same field on every backend and grid.
Field noise(const Space& space, int seed);

/// |a - b| / |b|, on any backends. Either may be spread over ranks. It fails a test that would compare the reference
/// with itself.
double distance(const Field& a, const Field& b);

/// The values of `from`, which may be spread over ranks, as a field of `space`, which holds the whole lattice.
Field gathered(const Field& from, const Space& space);

}  // namespace trefoil::test
