// Gauge fields that are a function V(U) of another one, such as smeared links. Forces are as in force_term.hpp.
#pragma once

#include <memory>
#include <optional>

#include "trefoil/core/definition.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

/// The base of a node of kind "gauge" that follows the one at its key `gauge`, its parent, which may be derived too.
///
/// It computes its links when they are first read after a change of the parent, and never before it is loaded. Its
/// version is the parent's, so operators and all else that compares versions follow it too. It cannot be modified.
class DerivedGaugeField : public GaugeField, public Defined {
 public:
  ~DerivedGaugeField() override;

  const GaugeField& parent() const { return *parent_; }
  const std::string& path() const { return config_.path(); }

  /// The temporary memory of `derive`. A job counts it on top of that of each task.
  virtual std::size_t derive_workspace() const = 0;

  /// The node's keys, and under `gauge` the parent's definition if that is derived too.
  Json definition() const override;

  void load() final { loaded_ = true; }
  std::uint64_t version() const final { return parent_->version(); }
  void require_modifiable(const std::string& user_path) const final;

 protected:
  /// It is open if its parent is, or if `time` says so.
  explicit DerivedGaugeField(const Config& config, TimeBoundary time = TimeBoundary::periodic);

  /// Sets all of v, which is in SU(3), from the parent's links u. Collective.
  virtual void derive(const Field& v, const Field& u) const = 0;

 private:
  DerivedGaugeField(Config config, std::shared_ptr<const GaugeField> parent, TimeBoundary time);
  void bring_up_to_date(const Field& links) const final;

  Config config_;
  std::shared_ptr<const GaugeField> parent_;
  bool loaded_ = false;
  mutable std::optional<std::uint64_t> derived_version_;
};

/// An ability of a DerivedGaugeField: the chain rule. Without it, no term with a force can be built on the field.
class ForcePullBack {
 public:
  /// If `force_on_v` is the force of an action S(V) on this field, adds the force of S(V(U)) on the parent to
  /// `force_on_u`. Collective.
  virtual void pull_back(const Field& force_on_u, const Field& force_on_v) const = 0;

  /// The temporary memory of `pull_back`.
  virtual std::size_t pull_back_workspace() const = 0;

 protected:
  ~ForcePullBack() = default;
};

/// Whether `gauge` is `ancestor`, or is derived from it in any number of steps.
bool follows(const GaugeField& gauge, const GaugeField& ancestor);

/// The field at the start of the chain that leads to `gauge`: the one that can be modified.
const GaugeField& root_of(const GaugeField& gauge);

/// The first field on the way from `gauge` back to `ancestor` that cannot pull a force back; null if all can.
const DerivedGaugeField* first_without_force(const GaugeField& gauge, const GaugeField& ancestor);

/// Adds to `force`, on `ancestor`, what a force on `gauge` amounts to. `gauge` follows `ancestor`, and may be it.
/// Throws an InputError if a field between them has no ForcePullBack.
void add_pulled_back(const Field& force, const GaugeField& ancestor, const Field& force_on_gauge,
                     const GaugeField& gauge);

/// The temporary memory of `add_pulled_back`.
std::size_t pulled_back_workspace(const GaugeField& gauge, const GaugeField& ancestor);

}  // namespace trefoil
