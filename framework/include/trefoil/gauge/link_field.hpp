// Links that are general 3 x 3 matrices, such as the sums of paths in an improved action.
//
// They have the space of a gauge field's links. A derivative with respect to them is a gradient G of that space too:
//
//   dS = sum over links of Re tr (G^dagger dA).
#pragma once

#include <memory>
#include <optional>

#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

/// A function A of a parent, which is a gauge field or another LinkField. Like a DerivedGaugeField, it is computed when
/// it is first read after a change of the gauge field. It is no node, since what takes a gauge field relies on SU(3).
class LinkField : public Component {
 public:
  /// For reading only, and only until the gauge field's version changes. Collective.
  const Field& links() const;

  /// At the start of the chain.
  const GaugeField& gauge() const { return *gauge_; }

  /// If `gradient` is that of S(A), adds that of S(A(P)) for the parent's links P to `on_parent`. Collective.
  virtual void pull_back(const Field& on_parent, const Field& gradient) const = 0;

  /// The temporary memory of `derive`, and of `pull_back`.
  virtual std::size_t derive_workspace() const = 0;
  virtual std::size_t pull_back_workspace() const = 0;

 protected:
  explicit LinkField(std::shared_ptr<const GaugeField> parent);
  explicit LinkField(std::shared_ptr<const LinkField> parent);

  const Field& parent_links() const { return parent_ ? parent_->links() : gauge_->links(); }

  /// Sets all of a from the parent's links. Collective.
  virtual void derive(const Field& a, const Field& parent) const = 0;

 private:
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const LinkField> parent_;  ///< Null if that is the gauge field.
  Field links_;
  mutable std::optional<std::uint64_t> derived_version_;
};

/// An ability of a Node that reads LinkFields. They are computed in the middle of whatever uses the node.
class HoldsLinkFields {
 public:
  /// The temporary memory of that. A job counts it on top of that of each task.
  virtual std::size_t derive_workspace() const = 0;

 protected:
  ~HoldsLinkFields() = default;
};

}  // namespace trefoil
