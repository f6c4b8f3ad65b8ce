#include "trefoil/gauge/link_field.hpp"

namespace trefoil {

LinkField::LinkField(std::shared_ptr<const GaugeField> parent)
    : gauge_(std::move(parent)), links_(gauge_->link_space()) {}

LinkField::LinkField(std::shared_ptr<const LinkField> parent)
    : gauge_(parent->gauge_), parent_(std::move(parent)), links_(gauge_->link_space()) {}

const Field& LinkField::links() const {
  if (derived_version_ != gauge_->version()) {
    derive(links_, parent_links());
    derived_version_ = gauge_->version();
  }
  return links_;
}

}  // namespace trefoil
