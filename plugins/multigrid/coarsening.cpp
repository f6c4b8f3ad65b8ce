#include "coarsening.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "even_odd.hpp"
#include "gathering.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::multigrid {

Coarsening::Coarsening(std::shared_ptr<const CoarseKernels> kernels, Settings settings)
    : kernels_(std::move(kernels)),
      settings_(std::move(settings)),
      coarse_(settings_.gathers ? gathered_space(aggregation()) : aggregation().coarse()),
      vectors_(make_fields(aggregation().fine.with(Precision::single), aggregation().vectors)),
      prolongator_(kernels_->prolongator(aggregation(), settings_.storage)) {
  if (settings_.gathers) prolongator_ = gathering(std::move(prolongator_), aggregation());
}

void Coarsening::release_spare_memory() const {
  constexpr std::size_t large = std::size_t{1} << 28U;
  if (adoption_workspace() > large) aggregation().fine.backend->pool().trim();
}

/// On the finest lattice this takes the largest block of a run, which nothing else has a use for.
void Coarsening::adopt_vectors(Spare spare) {
  if (spare == Spare::release) release_spare_memory();
  prolongator_->orthonormalise(vectors_);
  if (spare == Spare::release) release_spare_memory();
  ++version_;
  if (settings_.check) settings_.check->of_prolongator(*prolongator_, vectors_, coarse_);
}

OperatorPtr Coarsening::coarsen(const OperatorPtr& finer) {
  const Origin origin = ability<Stencil>(*finer)->origin();
  std::erase_if(operators_, [](const auto& entry) { return entry.expired(); });
  std::shared_ptr<Galerkin> relative;
  for (const auto& entry : operators_) {
    const std::shared_ptr<Galerkin> known = entry.lock();
    if (known->finer().origin() == origin) return coarse_operator(known, Precision::single);
    if (known->finer().origin().same_hops(origin)) relative = known;
  }
  const auto made =
      std::make_shared<Galerkin>(shared_from_this(), preferably_in(finer, Precision::single), relative.get());
  operators_.push_back(made);
  return coarse_operator(made, Precision::single);
}

std::vector<Field> Coarsening::prolonged(Fields coarse) const {
  std::vector<Field> fine = make_fields(aggregation().fine.with(Precision::half), coarse.size());
  for (std::size_t i = 0; i < fine.size(); i += setup_batch)
    prolongator_->prolong(batch_of(fine, i), batch_of(coarse, i), false);
  return fine;
}

std::vector<Field> Coarsening::restricted(Fields fine) const {
  std::vector<Field> coarse = make_fields(coarse_, fine.size());
  for (std::size_t i = 0; i < fine.size(); i += setup_batch)
    prolongator_->restrict(batch_of(coarse, i), batch_of(fine, i));
  return coarse;
}

std::size_t Coarsening::workspace() const {
  if (operators_.empty()) return adoption_workspace();
  const std::size_t dense = coarse_.components * coarse_.bytes();
  const std::size_t projecting = setup_batch * (2 * vectors_.front().space().bytes() + prolongator_->workspace());
  return std::max({adoption_workspace(), projecting + dense, 2 * dense});
}

void Coarsening::describe(Json& report) const {
  report["coarse_lattice"] = aggregation().coarse_lattice->global();
  report["even_odd"] = aggregation().coarse_lattice->parts() == 2;
  if (settings_.gathers) report["gathered"] = true;
  report["hop_builds"] = hop_builds_;
  report["diagonal_builds"] = diagonal_builds_;
  if (settings_.check) settings_.check->describe(report["self_check"]);
}

Galerkin::Galerkin(std::shared_ptr<Coarsening> level, OperatorPtr finer, const Galerkin* relative)
    : level_(std::move(level)),
      finer_(std::move(finer)),
      hops_(relative != nullptr ? relative->hops_
                                : std::make_shared<Hops>(Hops{level_->kernels_->hops(coarse(), aggregation().vectors,
                                                                                     level_->settings_.storage)})),
      matrix_(level_->kernels_->matrix(hops_->matrices)),
      inverse_(level_->settings_.direct ? matrix_->inverse() : nullptr) {}

Origin Galerkin::origin() const {
  Origin made = finer().origin();
  made.hops.push_back(static_cast<double>(level_->version_));
  return made;
}

const CoarseMatrix& Galerkin::matrix() {
  if (Origin now = origin(); now != origin_) {
    compute(!hops_->origin || !hops_->origin->same_hops(now));
    hops_->origin = now;
    origin_ = std::move(now);
  }
  return *matrix_;
}

/// A column of P is nonzero on every block. What one term of H carries across the faces of the blocks is that column of
/// a coarse hop, and all of M applied to it gives the sum of all nine coarse matrices.
void Galerkin::compute(bool with_hops) {
  const ProfileRange range(*aggregation().fine.backend, "multigrid: coarse operator");
  const Prolongator& p = level_->prolongator();
  const Space& coarse = level_->coarse();
  const auto sums = make_fields(coarse, coarse.components);
  for (int first = 0; first < coarse.components; first += setup_batch) {
    const Fields batch = batch_of(sums, first);
    const auto columns = make_fields(finer_->space(), batch.size());
    const auto images = make_fields(finer_->space(), batch.size());
    p.columns(columns, first);
    for (int d = 0; with_hops && d < dimensions; ++d) {
      finer().hop(images, columns, d, +1);
      p.restrict(batch, images, face_of(d, +1));
      hops_->matrices->set_columns(d, first, batch);
    }
    finer_->apply(images, columns);
    p.restrict(batch, images);
  }
  if (with_hops) hops_->matrices->complete();
  if (auto& check = level_->settings_.check) {
    matrix_->set_diagonal(sums, 0);
    check->of_operator(*matrix_, p, *finer_, coarse);
  }
  matrix_->set_diagonal(sums, twist() - finer().twist());
  if (inverse_) inverse_->update();
  level_->hop_builds_ += with_hops ? 1 : 0;
  ++level_->diagonal_builds_;
}

}  // namespace trefoil::multigrid
