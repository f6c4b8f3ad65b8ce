// The D of a staggered operator, in all precisions. Quarks that differ only in their mass share one.
#pragma once

#include "hop_kernels.hpp"
#include "smeared_links.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/field/shell_plan.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::hisq {

class Hops {
 public:
  /// From a node's keys `gauge`, `boundary` and, if it is smeared, `epsilon`.
  static std::shared_ptr<Hops> of(const Config& config, bool smeared);

  /// Without `smeared` links, the hops are the naive ones.
  Hops(const Config& config, std::shared_ptr<const SmearedLinks> smeared, double epsilon);

  const GaugeField& gauge() const { return *gauge_; }
  int depth() const { return reach(smeared_ != nullptr); }
  /// The space of the colour vectors. From now on, the links of this precision count towards the job's memory.
  Space provide(Precision precision);
  std::optional<Scalars> run(const Pass& pass);
  /// The temporary memory of the first pass after a change of the links.
  std::size_t workspace() const;

  /// Adds the force of sum_i Re left[i]^dagger D right[i].
  void add_force(const Field& force, Fields left, Fields right) const;
  std::size_t force_workspace(std::size_t pairs) const;

 private:
  struct Copy {
    std::unique_ptr<HopKernels> kernels;
    std::optional<std::uint64_t> version;
  };

  Space vectors(Precision precision) const;
  HopLinks links() const;
  double long_weight() const { return -(1 + epsilon_) / 24; }

  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const SmearedLinks> smeared_;
  std::shared_ptr<const DynamicsKernels> dynamics_;
  std::array<Complex, 4> boundary_phases_;
  double epsilon_;
  std::array<Copy, 3> copies_;
  mutable std::vector<ShellPlan> shell_plans_;  ///< For the depths from 1 on.
};

}  // namespace trefoil::hisq
