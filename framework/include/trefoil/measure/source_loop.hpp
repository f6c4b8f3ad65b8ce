// What tasks that solve for many sources have in common.
#pragma once

#include <functional>
#include <memory>

#include "trefoil/core/config.hpp"
#include "trefoil/linear/physical_fields.hpp"
#include "trefoil/linear/solver.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil {

/// Solves in batches that fit the memory. It reads a task's keys `operator`, `solver` and `batch`.
/// A task sees only physical sources and solutions, also if the operator has other fields of its own. With open
/// boundaries, the sources are set to zero on the two boundary slices.
class SourceLoop {
 public:
  /// Gets the number of a source, and its field.
  using Visit = std::function<void(int, const Field&)>;

  /// For a task that has to reach the operator's own fields. Either may be empty.
  struct OwnFields {
    Visit guess = nullptr;     ///< Sets the x from which the solve starts.
    Visit solution = nullptr;  ///< Sees x, just before `use` sees its physical part.
  };

  explicit SourceLoop(const Config& config);

  /// With another operator and solver than those of the keys.
  SourceLoop(const Config& config, OperatorPtr op, const Solver& solver);

  /// Of the fields that a Visit gets.
  Space space() const { return physical_space_of(*op_); }

  /// Throw an InputError if a source at this time, or this source, would lie on an open boundary. A task calls one in
  /// its constructor.
  void require_inside(int time, const std::string& path) const;
  void require_inside(const Source& source, const std::string& path) const;

  /// For one source at a time, or for the batch that the job states.
  std::size_t workspace() const { return workspace(batch_.value_or(1)); }

  /// For the batches that `run` would choose now. Collective.
  std::size_t expected_workspace(int sources) const { return workspace(choose_batch(sources)); }

  /// Calls `fill` for each source and `use` for each solution, in order, and lists the solves in `report["solves"]`.
  /// Throws NotConverged after a batch in which a source failed; `use` sees none of that batch.
  void run(int sources, const Visit& fill, const Visit& use, Json& report) const;

  /// `run`, for solutions on all sites whose time slices count one by one, as in a correlator. Unless the solver states
  /// a tolerance, each is improved until every slice is resolved. Those that are not are named in a warning and in
  /// `report["unresolved_slices"]`, counted from the `origin` of their source.
  void run_by_slice(int sources, const Visit& fill, const Visit& use, Json& report,
                    const std::function<int(int)>& origin = nullptr) const;
  void run_by_slice(int sources, const Visit& fill, const Visit& use, Json& report,
                    const std::function<int(int)>& origin, const OwnFields& own) const;

 private:
  /// Gets the number of a source, its x and b, and its result, which it may improve.
  using Amend = std::function<void(int, const Field&, const Field&, SolveResult&)>;

  void run(int sources, const Visit& fill, const Amend& amend, const Visit& use, Json& report,
           const OwnFields& own) const;
  std::size_t workspace(int batch) const;
  int choose_batch(int sources) const;
  void fill_own(const Visit& fill, int source, const Field& b) const;
  Field physical_solution(const Field& x) const;

  Context& context_;
  OperatorPtr op_;
  std::unique_ptr<BoundSolver> solver_;
  std::optional<int> batch_;
  bool states_criterion_;
  std::string path_;
};

}  // namespace trefoil
