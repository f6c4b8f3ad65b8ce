// The second operator of a term that is a ratio.
#pragma once

#include "trefoil/gauge/fermion_term.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::forces {

/// The node at the key `operator_denominator`. Throws an InputError if it does not go with the numerator.
inline OperatorPtr denominator_like(const Config& config, const Operator& numerator) {
  OperatorPtr op = config.node<Operator>("operator_denominator");
  const auto* links = ability<LinkDerivative>(*op);
  const auto kind = [](const Operator& one) {
    return std::pair(one.space(), ability<AntiHermitianHops>(one) != nullptr);
  };
  const bool walls_differ = (ability<FifthDimension>(*op) == nullptr) !=
                            (ability<FifthDimension>(*config.node<Operator>("operator")) == nullptr);
  if (ability<EvenOddBlocks>(*op) == nullptr || links == nullptr ||
      &links->gauge() != &ability<LinkDerivative>(numerator)->gauge() || kind(*op) != kind(numerator) || walls_differ) {
    config.fail("operator_denominator", "name a Dirac operator with the same links and flavours as `operator`");
  }
  return op;
}

/// For a term without a denominator. The determinant of a domain-wall operator alone is that of Ls heavy quarks too.
inline void require_regulator(const Config& config, const Operator& op) {
  if (ability<FifthDimension>(op) == nullptr) return;
  config.fail("operator",
              "domain walls need a Pauli-Villars field; use determinant_ratio or determinant_power, with the same "
              "operator at the mass 1 as `operator_denominator`");
}

}  // namespace trefoil::forces
