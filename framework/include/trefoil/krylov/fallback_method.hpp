// The method that takes over when a preconditioner gains little, as multigrid does beyond the critical kappa.
#pragma once

#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {

class Iterative;

/// The service that supplies CG, since the core holds no algorithm.
class FallbackMethod : public Component {
 public:
  static constexpr const char* service = "fallback_method";

  virtual std::unique_ptr<Iterative> bind(const Binding& binding) const = 0;
};

}  // namespace trefoil::krylov
