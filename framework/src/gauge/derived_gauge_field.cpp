#include "trefoil/gauge/derived_gauge_field.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil {
namespace {

/// The derived fields from `gauge` back to `ancestor`, without that. If it is none, they lead to the root.
std::vector<const DerivedGaugeField*> steps_back(const GaugeField& gauge, const GaugeField* ancestor) {
  std::vector<const DerivedGaugeField*> steps;
  for (const GaugeField* field = &gauge; field != ancestor; field = &steps.back()->parent()) {
    const auto* derived = dynamic_cast<const DerivedGaugeField*>(field);
    if (derived == nullptr) break;
    steps.push_back(derived);
  }
  return steps;
}

}  // namespace

DerivedGaugeField::DerivedGaugeField(const Config& config, TimeBoundary time)
    : DerivedGaugeField(config, config.node<GaugeField>("gauge"), time) {}

DerivedGaugeField::DerivedGaugeField(Config config, std::shared_ptr<const GaugeField> parent, TimeBoundary time)
    : GaugeField(parent->link_space().backend, parent->link_space().lattice,
                 parent->open() ? TimeBoundary::open : time),
      config_(std::move(config)),
      parent_(std::move(parent)) {
  parent_->followers_.push_back(this);
}

DerivedGaugeField::~DerivedGaugeField() { std::erase(parent_->followers_, this); }

Json DerivedGaugeField::definition() const {
  Json keys = defining_keys(config_);
  if (const auto* derived = dynamic_cast<const DerivedGaugeField*>(parent_.get()))
    keys["gauge"] = derived->definition();
  return keys;
}

void DerivedGaugeField::require_modifiable(const std::string& user_path) const {
  throw InputError(user_path, text("{} follows another gauge field, so its links cannot be changed; name the field "
                                   "that it is derived from, and it will follow",
                                   path()));
}

void DerivedGaugeField::bring_up_to_date(const Field& links) const {
  if (!loaded_ || derived_version_ == version()) return;
  derive(links, parent_->links());
  derived_version_ = version();
}

bool follows(const GaugeField& gauge, const GaugeField& ancestor) {
  const auto steps = steps_back(gauge, &ancestor);
  return (steps.empty() ? &gauge : &steps.back()->parent()) == &ancestor;
}

const GaugeField& root_of(const GaugeField& gauge) {
  const auto steps = steps_back(gauge, nullptr);
  const GaugeField* root = steps.empty() ? &gauge : &steps.back()->parent();
  return *root;
}

const DerivedGaugeField* first_without_force(const GaugeField& gauge, const GaugeField& ancestor) {
  for (const DerivedGaugeField* step : steps_back(gauge, &ancestor)) {
    if (dynamic_cast<const ForcePullBack*>(step) == nullptr) return step;
  }
  return nullptr;
}

void add_pulled_back(const Field& force, const GaugeField& ancestor, const Field& force_on_gauge,
                     const GaugeField& gauge) {
  if (!follows(gauge, ancestor))
    throw std::invalid_argument("a force is pulled back to a field that it does not follow");
  if (const DerivedGaugeField* obstacle = first_without_force(gauge, ancestor)) {
    throw InputError(obstacle->path(), "this gauge field cannot pull a force back; use one that can, such as stout");
  }
  if (&gauge == &ancestor) return axpby(1.0, force_on_gauge, 1.0, force);
  Field carried = force_on_gauge;
  for (const DerivedGaugeField* step : steps_back(gauge, &ancestor)) {
    const bool last = &step->parent() == &ancestor;
    const Field earlier = last ? force : Field(force.space());
    if (!last) set_zero(earlier);
    dynamic_cast<const ForcePullBack&>(*step).pull_back(earlier, carried);
    carried = earlier;
  }
}

std::size_t pulled_back_workspace(const GaugeField& gauge, const GaugeField& ancestor) {
  const auto steps = steps_back(gauge, &ancestor);
  std::size_t most = 0;
  for (const DerivedGaugeField* step : steps) {
    const auto* able = dynamic_cast<const ForcePullBack*>(step);
    const int carried = (step == steps.front() ? 0 : 1) + (step == steps.back() ? 0 : 1);
    if (able != nullptr) most = std::max(most, carried * gauge.link_space().bytes() + able->pull_back_workspace());
  }
  return most;
}

}  // namespace trefoil
