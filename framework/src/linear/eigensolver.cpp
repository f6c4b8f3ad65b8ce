#include "trefoil/linear/eigensolver.hpp"

#include <algorithm>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil {

struct Eigensolver::Found {
  Space space;
  std::array<Complex, 2> fingerprint;
  Role role;
  Spectrum spectrum;
};

Eigenspace::Eigenspace(std::shared_ptr<const Eigensolver> eigensolver, OperatorPtr op, Role role)
    : eigensolver_(std::move(eigensolver)),
      op_(std::move(op)),
      role_(role),
      bound_(eigensolver_->bind(op_, role)),
      probe_(op_->space()) {
  eigensolver_->kept_bytes_ = std::max(eigensolver_->kept_bytes_, bytes());
}

std::size_t Eigenspace::workspace() const {
  return std::max(bound_->workspace(), bytes() + op_->space().bytes() + op_->workspace());
}

void Eigenspace::require_converged(const Spectrum& spectrum) const {
  if (spectrum.failure.empty()) return;
  throw NotConverged(text("the eigensolver stopped with {} of {} pairs: {}", spectrum.pairs.size(), bound_->count(),
                          spectrum.failure));
}

void Eigenspace::release() {
  if (eigensolver_->latest_ == found_) eigensolver_->latest_.reset();
  found_.reset();
}

std::shared_ptr<const Spectrum> Eigenspace::current() {
  if (!probe_filled_) fill_gaussian(probe_, RandomStream(0, "operator fingerprint"));
  probe_filled_ = true;
  const auto fingerprint = [&] {
    const Field image(op_->space());
    op_->apply(image, probe_);
    return std::array{dot(probe_, image).read().front(), norm2(image).read().front()};
  }();
  const auto serves = [&](const std::shared_ptr<const Eigensolver::Found>& found) {
    return found && found->fingerprint == fingerprint && found->space == op_->space() &&
           (found->role == role_ || (found->role == Role::verified && found->spectrum.failure.empty()));
  };

  auto& shared = eigensolver_->found_;
  if (!serves(found_)) release();
  std::erase_if(shared, [](const auto& entry) { return entry.expired(); });
  for (const auto& entry : shared) {
    if (!found_ && serves(entry.lock())) found_ = entry.lock();
  }
  eigensolver_->latest_.reset();
  if (!found_) {
    found_ =
        std::make_shared<Eigensolver::Found>(Eigensolver::Found{op_->space(), fingerprint, role_, bound_->solve()});
    shared.push_back(found_);
  }
  eigensolver_->latest_ = found_;
  return {found_, &found_->spectrum};
}

}  // namespace trefoil
