// The key that every node and task with an Engine has.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/slater/engine.hpp"

namespace trefoil::slater {

/// The options with the object's own `delay`, if it has one, and with their defaults. The effective job gets the delay
/// that is used.
inline EngineOptions settle_delay(const Config& config, EngineOptions options) {
  if (config.has("delay")) options.delay = std::min<double>(config.get<double>("delay"), options.electrons);
  options = config.context().service<Engines>()->settled(options);
  config.settle("delay", *options.delay);
  return options;
}

}  // namespace trefoil::slater
