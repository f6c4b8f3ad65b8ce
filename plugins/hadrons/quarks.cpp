#include "quarks.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spin.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::hadrons {
namespace {

std::string in_words(const SourceStructure& source) {
  return text("{} x {} spins x {} colours{}", source.samples, source.spins, source.colours,
              source.noise ? " of noise" : "");
}

}  // namespace

Theta theta_of(const Config& config, std::string_view key) {
  Theta theta = underlying_parameters(config, key).theta.value_or(antiperiodic_time);
  if (has_open_boundaries(*config.node<Operator>(key))) theta[time_direction] = 0;
  return theta;
}

void require_periodic_space(const Theta& theta, const std::string& path) {
  if (theta[0] == 0 && theta[1] == 0 && theta[2] == 0) return;
  throw InputError(path,
                   "smearing is periodic in space, and this quark is not; change its `boundary`, or do not smear");
}

void warn_of_repeated_noise(Log& log, const std::string& source_path) {
  log.warn(source_path + ": every configuration gets the same random numbers; name the gauge field in `seed_from`");
}

std::shared_ptr<const QuarkSmearing> smearing_at(const Config& config, std::string_view key) {
  return config.has(key) ? config.node<QuarkSmearing>(key) : nullptr;
}

Quarks::Quarks(const Config& config, const std::map<std::string, std::shared_ptr<const QuarkSmearing>>& keys)
    : config_(config) {
  const std::string& first_key = keys.begin()->first;
  bool follows_links = false;
  for (const auto& [key, smearing] : keys) {
    const auto node = config.node<QuarkPropagator>(key);
    const SourceStructure source = node->source().structure(node->space());
    if (node->space().components != 12) {
      config.fail(key,
                  text("this quark has {} components; name one of one flavour, with 12", node->space().components));
    }
    if (!source.on_one_slice) config.fail(key, "this quark's source covers several time slices; put it on one");
    quarks_[key] = {node, node->columns(smearing), basis_rotation(config, *node->dirac())};
    if (key == first_key) structure_ = source;
    if (node->space() != space()) {
      config.fail(key, text("this quark has {}, and {} has {}; name quarks on one lattice", to_string(node->space()),
                            config.path(first_key), to_string(space())));
    }
    if (has_open_boundaries(*node->dirac()) != has_open_boundaries(*first().node->dirac())) {
      config.fail(key, text("of this quark and {}, only one has open boundaries; give them like links",
                            config.path(first_key)));
    }
    if (in_words(source) != in_words(structure_)) {
      config.fail(key, text("this quark's source has {}, and that of {} has {}; give them like sources",
                            in_words(source), config.path(first_key), in_words(structure_)));
    }
    follows_links = follows_links || source.anchor_follows_links;
  }
  if (!follows_links) origin();
}

Coordinate Quarks::origin() const {
  const SourceAnchor anchor = first().node->source().anchor(space());
  for (const auto& [key, quark] : quarks_) {
    const SourceAnchor own = quark.node->source().anchor(space());
    if (own == anchor) continue;
    const std::string other = config_.path(quarks_.begin()->first);
    config_.fail(key,
                 own.origin != anchor.origin
                     ? text("this quark's source is at {}, and that of {} at {}; give them the same place and seed",
                            to_string(own.origin, ","), other, to_string(anchor.origin, ","))
                     : text("this quark has other noise than {}; give both the same seed and seed_from", other));
  }
  return anchor.origin;
}

Coordinate Quarks::report_origin(Json& report) const {
  const Coordinate site = origin();
  report["origin"] = site;
  if (has_open_boundaries(*first().node->dirac()))
    report["last_distance"] = space().lattice->global()[time_direction] - 2 - site[time_direction];
  report["axes"]["origin"] = {"direction"};
  report["coordinates"]["direction"] = {"x", "y", "z", "t"};
  return site;
}

void Quarks::prepare() const {
  for (const auto& [key, quark] : quarks_) quark.at_sink->current();
}

std::size_t Quarks::workspace() const {
  std::size_t most = 0;
  for (const auto& [key, quark] : quarks_) most = std::max(most, quark.at_sink->workspace());
  return most;
}

std::size_t Quarks::expected_workspace() const {
  std::size_t most = 0;
  for (const auto& [key, quark] : quarks_) most = std::max(most, quark.at_sink->expected_workspace());
  return most;
}

}  // namespace trefoil::hadrons
