#include "self_check.hpp"

#include <nlohmann/json.hpp>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::multigrid {
namespace {

Field probe(const Space& space) {
  Field field(space);
  fill_gaussian(field, RandomStream(0, "multigrid self-check"));
  return field;
}

}  // namespace

void SelfCheck::of_prolongator(const Prolongator& p, Fields vectors, const Space& coarse) {
  const Field x = probe(coarse);
  const Field fine(vectors.space());
  const Field back(coarse);
  p.prolong(fine, x, false);
  p.restrict(back, fine);
  compare("orthonormality", "P^dagger P = 1", back, x);
  for (const Field& vector : vectors) {
    p.restrict(back, vector);
    p.prolong(fine, back, false);
    compare("range", "P P^dagger v = v", fine, vector);
  }
}

void SelfCheck::of_operator(const CoarseMatrix& matrix, const Prolongator& p, const Operator& finer,
                            const Space& coarse) {
  const Field x = probe(coarse);
  const auto fine = make_fields(finer.space(), 2);
  const auto results = make_fields(coarse, 2);
  p.prolong(fine[0], x, false);
  for (const Adjoint adjoint : {Adjoint::no, Adjoint::yes}) {
    finer.apply(fine[1], fine[0], adjoint);
    p.restrict(results[0], fine[1]);
    matrix.apply(CoarseMatrix::Part::whole, results[1], x, adjoint);
    compare("galerkin",
            adjoint == Adjoint::no ? "M_c = P^dagger M P, which needs the operator's `hop` to agree with its `apply`,"
                                   : "M_c^dagger = P^dagger M^dagger P, which needs gamma_5-Hermitian hops,",
            results[1], results[0]);
  }
}

void SelfCheck::compare(const std::string& key, const std::string& claim, const Field& got, const Field& wanted) {
  axpby(-1.0, wanted, 1.0, got);
  const double deviation = norm(got) / norm(wanted);
  if (!(deviation <= limit_)) {
    throw std::runtime_error(text("{}: the self-check failed: {} is off by {:.1e}, and the limit is {:.1e}", path_,
                                  claim, deviation, limit_));
  }
  worst_[key] = std::max(worst_[key], deviation);
}

void SelfCheck::describe(Json& report) const {
  report = worst_;
  report["limit"] = limit_;
}

}  // namespace trefoil::multigrid
