// One step from a lattice to a coarser one: the vectors, their prolongator P, and the operators P^dagger M P.
#pragma once

#include <algorithm>
#include <vector>

#include "self_check.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/solver.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::multigrid {

/// The fields that the setup treats together: enough to share the links among them, and few enough to need no more
/// memory than the vectors themselves.
inline constexpr int setup_batch = 8;

/// The fields from `first` on that make one such batch.
inline Fields batch_of(Fields fields, std::size_t first) {
  return fields.subspan(first, std::min<std::size_t>(setup_batch, fields.size() - first));
}

class Galerkin;

/// What becomes of the pool's unused blocks. A refresh recurs, and would spend its time on getting them back.
enum class Spare { release, keep };

class Coarsening : public std::enable_shared_from_this<Coarsening> {
 public:
  struct Settings {
    Aggregation aggregation;
    Precision storage;
    double twist_ratio;  ///< Of the coarse operator's twisted mass to that of the finer one.
    std::optional<SelfCheck> check;
    bool gathers = false;  ///< See gathering.hpp.
    bool direct = false;   ///< Whether the coarse operators are inverted.
  };

  Coarsening(std::shared_ptr<const CoarseKernels> kernels, Settings settings);

  const Aggregation& aggregation() const { return settings_.aggregation; }
  const Prolongator& prolongator() const { return *prolongator_; }
  /// The space of the coarse fields.
  const Space& coarse() const { return coarse_; }

  /// In single. After a change of their values, call `adopt_vectors`.
  const std::vector<Field>& vectors() const { return vectors_; }
  void adopt_vectors(Spare spare = Spare::release);
  /// Hands the pool's unused blocks back to the system, unless this level is too small for that to matter.
  void release_spare_memory() const;

  /// The coarse operator of one with a Stencil, in single. It follows changes of that operator and of P. Equal
  /// operators share all its matrices, and those that differ only in their site-local terms share its hops.
  OperatorPtr coarsen(const OperatorPtr& finer);

  /// P coarse in half, and P^dagger fine in single, for any number of fields.
  std::vector<Field> prolonged(Fields coarse) const;
  std::vector<Field> restricted(Fields fine) const;

  /// The temporary memory of `adopt_vectors`; and the most of that, and of bringing a coarse operator up to date.
  std::size_t adoption_workspace() const { return vectors_.size() * prolongator_->workspace(); }
  std::size_t workspace() const;

  void describe(Json& report) const;

 private:
  friend class Galerkin;

  std::shared_ptr<const CoarseKernels> kernels_;
  Settings settings_;
  Space coarse_;
  std::vector<Field> vectors_;
  std::unique_ptr<Prolongator> prolongator_;
  std::uint64_t version_ = 0;  ///< Of P.
  std::vector<std::weak_ptr<Galerkin>> operators_;
  int hop_builds_ = 0;
  int diagonal_builds_ = 0;
};

/// The matrices of one coarse operator.
class Galerkin {
 public:
  /// `relative` has the same hops, or is null.
  Galerkin(std::shared_ptr<Coarsening> level, OperatorPtr finer, const Galerkin* relative);

  /// Computes what is out of date. Collective.
  const CoarseMatrix& matrix();
  /// It is as fresh as `matrix()`, and null unless the level is direct.
  const CoarseInverse* inverse() const { return inverse_.get(); }

  const Aggregation& aggregation() const { return level_->aggregation(); }
  const Space& coarse() const { return level_->coarse(); }
  const Stencil& finer() const { return *ability<Stencil>(*finer_); }
  double twist() const { return level_->settings_.twist_ratio * finer().twist(); }
  Origin origin() const;

 private:
  struct Hops {
    std::shared_ptr<CoarseHops> matrices;
    std::optional<Origin> origin = std::nullopt;
  };

  void compute(bool with_hops);

  std::shared_ptr<Coarsening> level_;
  OperatorPtr finer_;
  std::shared_ptr<Hops> hops_;
  std::unique_ptr<CoarseMatrix> matrix_;
  std::unique_ptr<CoarseInverse> inverse_;
  std::optional<Origin> origin_;
};

/// The operator of those matrices, on fields of one precision.
OperatorPtr coarse_operator(std::shared_ptr<Galerkin> galerkin, Precision precision);

/// Computes the matrices of a coarse operator now, not when it is next applied.
void bring_up_to_date(const Operator& coarse);

/// Applies the inverse of a coarse operator's `schur_or_whole`, or of its adjoint. Null unless its level is direct.
std::unique_ptr<BoundSolver> direct_solver(const Operator& coarse, Adjoint adjoint);

}  // namespace trefoil::multigrid
