// How a plugin offers its classes. Beside each class, at namespace scope:
//
//   TREFOIL_NODE("cg", Cg);                                 // constructed from a const Config&
//   TREFOIL_SERVICE(GaugeKernels::service, FastKernels);    // constructed from a Context&, or from nothing
//
// `trefoil_add_plugin` adds the entry point that hands the list to the loader.
#pragma once

#include <memory>

#include "trefoil/core/component.hpp"

namespace trefoil {

class Config;
class Context;

/// The version of `PluginEntry` and of the manifest. The fingerprint covers all other layouts.
inline constexpr int abi_version = 2;

/// One class of a plugin. Exactly one of the two functions is set.
struct Offer {
  const char* name;
  std::shared_ptr<Node> (*make_node)(const Config&);
  std::shared_ptr<Component> (*make_service)(Context*);  ///< Null only for the service that precedes all contexts.
  const Offer* next;
};

/// What `extern "C" const PluginEntry* trefoil_plugin()` returns. `abi` comes first in every version.
struct PluginEntry {
  int abi;
  const Offer* offers;
  const char* fingerprint;  ///< The headers that the plugin was built with, as in its manifest.
};

/// The plugin's own entry; each shared object has one.
[[gnu::visibility("hidden")]] PluginEntry& this_plugin() noexcept;

class Registration {
 public:
  explicit Registration(const Offer& offer) noexcept : offer_(offer) {
    offer_.next = this_plugin().offers;
    this_plugin().offers = &offer_;
  }

 private:
  Offer offer_;
};

template <class T>
std::shared_ptr<Node> construct_node(const Config& config) {
  return std::make_shared<T>(config);
}

template <class T>
std::shared_ptr<Component> construct_service([[maybe_unused]] Context* context) {
  if constexpr (std::is_constructible_v<T, Context&>) {
    return std::make_shared<T>(*context);
  } else {
    return std::make_shared<T>();
  }
}

}  // namespace trefoil

#define TREFOIL_NODE(name, Class) \
  static const ::trefoil::Registration registration_##Class({name, &::trefoil::construct_node<Class>, nullptr, nullptr})

#define TREFOIL_SERVICE(name, Class)                         \
  static const ::trefoil::Registration registration_##Class( \
      {name, nullptr, &::trefoil::construct_service<Class>, nullptr})
