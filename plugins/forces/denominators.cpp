#include "denominators.hpp"

#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::forces {
namespace {

constexpr const char* numerator_key = "operator";
constexpr const char* denominator_key = "operator_denominator";

const FifthDimension* walls_at(const Config& config, const char* key) {
  return ability<FifthDimension>(*config.node<Operator>(key));
}

void require_like_but_for_mass(const Config& config) {
  const Json numerator = definition_of(config, numerator_key);
  const Json denominator = definition_of(config, denominator_key);
  const std::vector<std::string> masses = keys_with(config.of(numerator_key), "role", "mass");
  for (const auto& [key, value] : numerator.items()) {
    if (std::ranges::count(masses, key) > 0 || value == denominator.value(key, Json())) continue;
    config.fail(denominator_key,
                text("its `{}` is {}, and that of `operator` is {}; let the two differ only in their mass", key,
                     denominator.value(key, Json()).dump(), value.dump()));
  }
}

}  // namespace

OperatorPtr denominator_of(const Config& config) {
  const OperatorPtr numerator = config.node<Operator>(numerator_key);
  OperatorPtr op = config.node<Operator>(denominator_key);
  const auto* links = ability<LinkDerivative>(*op);
  if (ability<EvenOddBlocks>(*op) == nullptr || links == nullptr ||
      &links->gauge() != &ability<LinkDerivative>(*numerator)->gauge() || op->space() != numerator->space()) {
    config.fail(denominator_key, "name a Dirac operator with the same links and flavours as `operator`");
  }
  const auto has_mass = [](const Operator& one) {
    return ability<FifthDimension>(one) != nullptr || ability<AntiHermitianHops>(one) != nullptr;
  };
  if (has_mass(*numerator) || has_mass(*op)) require_like_but_for_mass(config);
  return op;
}

void require_no_walls(const Config& config) {
  if (walls_at(config, numerator_key) == nullptr) return;
  config.fail(numerator_key,
              "domain walls need a Pauli-Villars field; use determinant_ratio or determinant_power, with the same "
              "operator at the mass 1 as `operator_denominator`");
}

bool RatioOfDeterminants::check_walls_among(const std::vector<const ForceTerm*>& action) const {
  if (walls_at(keys(), numerator_key) == nullptr) return false;
  const char* const below = power() > 0 ? denominator_key : numerator_key;
  if (walls_at(keys(), below)->is_pauli_villars()) return true;
  double flavours = 0;
  for (const ForceTerm* term : action) {
    const auto* ratio = dynamic_cast<const RatioOfDeterminants*>(term);
    for (const auto& [key, sign] : {std::pair{numerator_key, 1}, {denominator_key, -1}}) {
      if (ratio != nullptr && ratio->keys().has(key) &&
          definition_of(ratio->keys(), key) == definition_of(keys(), below))
        flavours += sign * ratio->power();
    }
  }
  constexpr double rounding = 1e-12;
  if (flavours < -rounding) {
    keys().context().log().warn(
        text("{}: the action divides by its determinant, and it is no Pauli-Villars operator; let the ratios end at "
             "the mass 1",
             keys().path(below)));
  }
  return true;
}

}  // namespace trefoil::forces
