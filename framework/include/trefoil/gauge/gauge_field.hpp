// The links, and the kernels on them that plugins share.
#pragma once

#include <cstdint>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {

/// A node of kind "gauge": SU(3) links in double, without boundary phases.
/// U_d(x) in row i and column j is component 9 d + 3 i + j.
class GaugeField : public Node {
 public:
  static constexpr int components = 36;

  GaugeField(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice)
      : links_({std::move(backend), std::move(lattice), components}) {}

  /// For reading only.
  const Field& links() const { return links_; }

  /// For writing. Call it again for each change: whatever derives from the links compares versions.
  const Field& modify() {
    ++version_;
    return links_;
  }

  std::uint64_t version() const { return version_; }

  /// Adds `lattice` and `grid`.
  void describe(Json& report) const override;

 private:
  Field links_;
  std::uint64_t version_ = 0;
};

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
