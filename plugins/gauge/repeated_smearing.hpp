// What the nodes that smear in a number of steps share.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"

namespace trefoil {

/// The number of directions that the key `directions` stands for.
inline int directions_of(const Config& config) {
  return config.get<std::string>("directions") == "space" ? time_direction : dimensions;
}

class RepeatedSmearing : public DerivedGaugeField {
 public:
  std::size_t derive_workspace() const final { return (steps_ > 1 ? link_space().bytes() : 0) + step_workspace(); }

 protected:
  explicit RepeatedSmearing(const Config& config) : DerivedGaugeField(config), steps_(config.get<int>("steps")) {}

  int steps() const { return steps_; }

  /// One step, between different fields.
  virtual void smear(const Field& v, const Field& u) const = 0;
  virtual std::size_t step_workspace() const = 0;

 private:
  /// The steps write to v and to a spare field in turn, such that the last one writes to v.
  void derive(const Field& v, const Field& u) const final {
    const Field spare = steps_ > 1 ? Field(link_space()) : v;
    const Field* from = &u;
    for (int left = steps_; left > 0; --left) {
      const Field& to = left % 2 == 1 ? v : spare;
      smear(to, *from);
      from = &to;
    }
  }

  int steps_;
};

}  // namespace trefoil
