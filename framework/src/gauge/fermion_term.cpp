#include "trefoil/gauge/fermion_term.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil {
namespace {

/// A solver's own criterion would override the term's without a word.
double stated_tolerance(const Config& config, std::string_view key) {
  if (!config.has(key)) return default_tolerance;
  if (const auto own = config.node<Solver>("solver")->stated_criterion()) {
    config.fail(key, text("{} would override it; remove one of the two", *own));
  }
  return config.get<double>(key);
}

}  // namespace

OperatorPtr differentiable_operator(const Config& config) {
  OperatorPtr op = config.node<Operator>("operator");
  if (ability<EvenOddBlocks>(*op) == nullptr || ability<LinkDerivative>(*op) == nullptr) {
    config.fail("operator",
                "a force needs an operator with even-odd blocks and a derivative; name the Dirac operator itself, "
                "and the term takes its Schur complement");
  }
  return op;
}

FermionTerm::FermionTerm(const Config& config, OperatorPtr op, Parity parity)
    : config_(config),
      op_(std::move(op)),
      schur_(schur_complement(op_, {parity})),
      solver_(config.node<Solver>("solver")),
      kernels_(config.context().service<DynamicsKernels>()),
      phi_(schur_->space()),
      force_tolerance_(stated_tolerance(config, "force_tolerance")),
      action_tolerance_(stated_tolerance(config, "action_tolerance")) {}

Json FermionTerm::definition() const { return defining_keys(config_, {"force_tolerance", "action_tolerance"}); }

DiracParameters FermionTerm::dirac_parameters() const {
  for (const char* key : {"approximation", "operator"}) {
    if (config_.has(key)) return underlying_parameters(config_, key);
  }
  return stated_parameters(config_);
}

void FermionTerm::accept(const std::vector<SolveResult>& results, Purpose purpose) {
  iterations_ += std::ranges::max(results, {}, &SolveResult::iterations).iterations;
  for (const SolveResult& result : results) {
    if (result.converged) continue;
    throw NotConverged(text("a solve for the {} of {} has the residual {:.2e} after {} iterations: {}",
                            purpose == Purpose::force ? "force" : "action", config_.path(), result.true_residual,
                            result.iterations, result.failure));
  }
}

Field FermionTerm::gaussian(const RandomStream& stream) const {
  Field eta = new_field();
  fill_gaussian(eta, stream);
  return eta;
}

double real_dot(const Field& x, const Field& y) { return dot(x, y).read_real().front(); }

}  // namespace trefoil
