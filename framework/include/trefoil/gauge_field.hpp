// The links, and the kernels on them that plugins share.
#pragma once

#include <cstdint>

#include "trefoil/component.hpp"
#include "trefoil/field.hpp"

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

/// A service of each backend: `context.service<GaugeKernels>()`.
class GaugeKernels : public Component {
 public:
  static constexpr const char* service = "gauge_kernels";

  /// The mean of Re tr P / 3 over the whole lattice.
  virtual double plaquette(const Field& links) const = 0;

  /// Makes each link special unitary: Gram-Schmidt on the first two rows, and their cross product for the third.
  virtual void project_to_su3(const Field& links) const = 0;
};

}  // namespace trefoil
