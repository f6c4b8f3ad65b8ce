// Handing a term to a task. This is the one place where the force of a term on derived links is pulled back.
#include "trefoil/gauge/force_term.hpp"

#include <algorithm>

#include "trefoil/core/definition.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"

namespace trefoil {
namespace {

/// S(V(U)) as a term on U.
class PulledBackTerm final : public ForceTerm {
 public:
  /// The term keeps `v` alive, since it is built on it, and `v` keeps `u` alive.
  PulledBackTerm(std::shared_ptr<ForceTerm> term, const GaugeField& v, const GaugeField& u)
      : term_(std::move(term)), v_(v), u_(u) {}

  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    return term_->refresh(v_, stream);
  }
  double action(const GaugeField& /*gauge*/) override { return term_->action(v_); }

  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    if (!has_force()) return;
    const Field force_on_v(force.space());
    set_zero(force_on_v);
    term_->add_force(force_on_v, v_, weight);
    add_pulled_back(force, u_, force_on_v, v_);
  }

  std::size_t workspace(const GaugeField& /*gauge*/) const override {
    if (!has_force()) return term_->workspace(v_);
    return v_.link_space().bytes() + std::max(term_->workspace(v_), pulled_back_workspace(v_, u_));
  }

  /// Terms recognise each other by their classes.
  void check_among(const std::vector<const ForceTerm*>& action) const override {
    std::vector<const ForceTerm*> nodes = action;
    for (const ForceTerm*& node : nodes) {
      if (const auto* pulled = dynamic_cast<const PulledBackTerm*>(node)) node = pulled->term_.get();
    }
    term_->check_among(nodes);
  }

  bool has_force() const override { return term_->has_force(); }
  bool serves(const GaugeField& gauge) const override { return &gauge == &u_; }
  void check_spectrum(Json& report) override { term_->check_spectrum(report); }
  std::optional<Field> pseudofermion() const override { return term_->pseudofermion(); }
  std::int64_t iterations() const override { return term_->iterations(); }

 private:
  std::shared_ptr<ForceTerm> term_;
  const GaugeField& v_;
  const GaugeField& u_;
};

}  // namespace

void ForceTerm::check_boundaries(const GaugeField& gauge) const {
  if (gauge.open())
    throw InputError("the links have open boundaries, and one of the force terms takes only periodic ones");
}

const GaugeField* field_served(const ForceTerm& term, const GaugeField& gauge) {
  if (term.serves(gauge)) return &gauge;
  for (const GaugeField* follower : gauge.followers()) {
    if (const GaugeField* served = field_served(term, *follower)) return served;
  }
  return nullptr;
}

std::shared_ptr<ForceTerm> term_on(std::shared_ptr<ForceTerm> term, const GaugeField& gauge) {
  const GaugeField* served = field_served(*term, gauge);
  if (served == nullptr) return nullptr;
  term->check_boundaries(*served);
  if (served == &gauge) return term;
  if (const DerivedGaugeField* obstacle = first_without_force(*served, gauge);
      obstacle != nullptr && term->has_force()) {
    throw InputError(obstacle->path(),
                     "a term with a force is built on this gauge field, which cannot pull a force back; use one that "
                     "can, such as stout");
  }
  return std::make_shared<PulledBackTerm>(std::move(term), *served, gauge);
}

std::shared_ptr<ForceTerm> force_term(const Config& config, std::string_view key, const GaugeField& gauge) {
  const auto node = config.node<ForceTerm>(key);
  for (const auto& named : gauge_nodes_of(config.of(key))) {
    const auto* derived = dynamic_cast<const DerivedGaugeField*>(named.get());
    if (derived == nullptr || derived == &gauge || !node->serves(*derived) || !node->serves(gauge)) continue;
    config.fail(key, text("this term is built on {}, and does not say so, so its force would not be pulled back; its "
                          "plugin has to override ForceTerm::serves",
                          derived->path()));
  }
  auto term = term_on(node, gauge);
  if (!term) {
    config.fail(key,
                "this term is built on another gauge field than the task's; name one node in both, or derive the "
                "term's field from the task's");
  }
  return term;
}

}  // namespace trefoil
