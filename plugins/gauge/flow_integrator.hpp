// The steps of the gradient flow, fixed or adaptive. One step is in service/flow.hpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "trefoil/core/config.hpp"
#include "trefoil/service/dynamics.hpp"
#include "trefoil/service/flow.hpp"

namespace trefoil {

class FlowIntegrator {
 public:
  /// It sees the flow time and the links after each step.
  using Visitor = std::function<void(double, const Field&)>;

  /// From the keys `action`, `directions`, `until`, `step` and `tolerance`.
  explicit FlowIntegrator(const Config& config);

  /// Sets v to the flowed u, which it leaves as it is. Returns the number of rejected steps. Collective.
  int run(const Field& v, const Field& u, const Visitor& visit) const;

  /// The temporary memory of `run`, if the visitor takes so many bytes.
  std::size_t workspace(const Space& links, std::size_t visitor_bytes) const;

  bool adaptive() const { return tolerance_.has_value(); }

 private:
  void run_fixed(const Field& v, const Field& u, const Visitor& visit) const;
  int run_adaptive(const Field& v, const Field& u, const Visitor& visit) const;
  void show_progress(double time) const;

  Context& context_;
  std::shared_ptr<const FlowKernels> kernels_;
  std::shared_ptr<const DynamicsKernels> dynamics_;
  FlowAction action_;
  double until_;
  double step_;
  std::optional<double> tolerance_;
};

}  // namespace trefoil
