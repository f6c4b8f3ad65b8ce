// The links, and the kernels on them that plugins share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {

class Config;
class DerivedGaugeField;

enum class TimeBoundary { periodic, open };

/// A node of kind "gauge": SU(3) links in double, without boundary phases.
/// U_d(x) in row i and column j is component 9 d + 3 i + j.
class GaugeField : public Node {
 public:
  static constexpr int components = 36;

  /// Throws an InputError if an open lattice has fewer than four time slices.
  GaugeField(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice,
             TimeBoundary time = TimeBoundary::periodic);

  /// Whether U_t is zero on the last time slice; see open_boundary.hpp. A node gets such a field only at a key whose
  /// schema says `"open": true`.
  bool open() const { return time_ == TimeBoundary::open; }

  const Space& link_space() const { return links_.space(); }

  /// For reading only, and only until the version changes. A derived field may compute them now, so all ranks have to
  /// call it together.
  const Field& links() const {
    bring_up_to_date(links_);
    return links_;
  }

  /// For writing. Call it again for each change: whatever derives from the links compares versions. Throws an
  /// InputError for a derived field.
  const Field& modify() {
    require_modifiable("");
    ++version_;
    return links_;
  }

  virtual std::uint64_t version() const { return version_; }

  /// Throws the InputError that `modify` would, at the JSON path of the key that names this field.
  virtual void require_modifiable(const std::string& /*user_path*/) const {}

  /// The fields that are derived from this one directly.
  const std::vector<const GaugeField*>& followers() const { return followers_; }

  /// Adds `lattice` and `grid`, and `open` if it is.
  void describe(Json& report) const override;

 private:
  friend class DerivedGaugeField;

  virtual void bring_up_to_date(const Field& /*links*/) const {}

  Field links_;
  TimeBoundary time_;
  std::uint64_t version_ = 0;
  mutable std::vector<const GaugeField*> followers_;
};

/// The field at a key, for a task that changes the links. Throws an InputError if it is derived, so that `trefoil
/// check` finds that.
std::shared_ptr<GaugeField> modifiable_gauge(const Config& config, std::string_view key);

/// An update of the links that point along one direction from the sites of one parity; no two share a plaquette.
struct LinkUpdate {
  int direction;
  Parity parity;
  bool overrelax;  ///< Otherwise, a heatbath.
  double beta;
  RandomStream stream;
};

/// A service of each backend: `context.service<GaugeKernels>()`.
class GaugeKernels : public Component {
 public:
  static constexpr const char* service = "gauge_kernels";

  /// The mean of Re tr P / 3 over the whole lattice.
  virtual double plaquette(const Field& links) const = 0;

  /// Makes each link special unitary: Gram-Schmidt on the first two rows, and their cross product for the third.
  virtual void project_to_su3(const Field& links) const = 0;

  /// For the Wilson action, in the SU(2) subgroups s = 0, 1, 2 of the rows (0, 1), (0, 2) and (1, 2). A heatbath takes
  /// the draws 3 direction + s + 12 n: n = 0 for the axis, and then two for each trial of the trace.
  virtual void update(const Field& links, const LinkUpdate& update) const = 0;
};

}  // namespace trefoil
