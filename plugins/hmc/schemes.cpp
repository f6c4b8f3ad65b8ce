#include "schemes.hpp"

#include "trefoil/core/format.hpp"

namespace trefoil::hmc {
namespace {

/// Only omelyan2 takes a lambda. The residues of the fourth-order schemes are fitted to the delta H of short chains.
Scheme scheme_named(const std::string& name, std::optional<double> stated = std::nullopt) {
  const auto scheme = [&](std::vector<Stage> stages, double residue) {
    Scheme made{name, {{"integrator", name}}, std::move(stages), residue};
    if (stated) {
      made.name += text(" with lambda {}", *stated);
      made.keys["lambda"] = *stated;
    }
    return made;
  };
  if (name == "omelyan2") {
    const double lambda = stated.value_or(0.1931833275);
    return scheme({{lambda, 0.5}, {1 - 2 * lambda, 0.5}, {lambda, 0}}, 1e-3);
  }
  if (name == "leapfrog") return scheme({{0.5, 1}, {0.5, 0}}, 1e-2);
  if (name == "force_gradient") return scheme({{1.0 / 6, 0.5}, {2.0 / 3, 0.5, 1.0 / 24}, {1.0 / 6, 0}}, 1e-3);
  if (name == "abadaba") {
    // ABADABA of Schaefers, Finkenrath, Guenther and Knechtli, arXiv:2403.10370. It starts with the links.
    constexpr double a = 0.089775972994422;
    constexpr double b = 0.247597680043986;
    constexpr double c = 0.006911440413815;
    return scheme({{0, a}, {b, 0.5 - a}, {1 - 2 * b, 0.5 - a, 2 * c / (1 - 2 * b)}, {b, a}}, 1.2e-4);
  }

  // Omelyan, Mryglod and Folk's scheme of fourth order with five forces.
  constexpr double a1 = 0.08398315262876693;
  constexpr double a2 = 0.6822365335719091;
  constexpr double a3 = 0.5 - a1 - a2;
  constexpr double b1 = 0.2539785108410595;
  constexpr double b2 = -0.03230286765269967;
  return scheme({{a1, b1}, {a2, b2}, {a3, 1 - 2 * (b1 + b2)}, {a3, b2}, {a2, b1}, {a1, 0}}, 5e-5);
}

}  // namespace

std::vector<TimeScale> time_scales_of(const Config& config) {
  std::vector<TimeScale> scales;
  for (int n = 0; config.has(text("levels/{}", n)); ++n) {
    const std::string level = text("levels/{}", n);
    const auto name = config.get<std::string>(level + "/integrator");
    const std::optional<double> lambda = config.find<double>(level + "/lambda");
    if (lambda && name != "omelyan2")
      config.fail(level + "/lambda", "only omelyan2 has this parameter; remove the key");
    scales.push_back({scheme_named(name, lambda), config.get<int>(level + "/steps")});
  }
  return scales;
}

Json levels_of(const std::vector<TimeScale>& scales, const std::vector<Json>& terms) {
  Json levels = Json::array();
  for (std::size_t n = 0; n < scales.size(); ++n) {
    levels[n] = scales[n].scheme.keys;
    levels[n].update({{"steps", scales[n].steps}, {"terms", terms[n]}});
  }
  return levels;
}

std::vector<Scheme> schemes_to_try() {
  std::vector<Scheme> schemes;
  for (const char* name : {"leapfrog", "omelyan2", "omelyan4", "force_gradient", "abadaba"})
    schemes.push_back(scheme_named(name));
  // At 1/6 the kicks are Simpson's rule, which suits a weak force.
  for (const double lambda : {0.1667, 0.17, 0.175, 0.18, 0.186, 0.2})
    schemes.push_back(scheme_named("omelyan2", lambda));
  return schemes;
}

}  // namespace trefoil::hmc
