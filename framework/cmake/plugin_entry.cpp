// Compiled into every plugin: its one exported symbol.
#include "fingerprint.hpp"
#include "trefoil/core/plugin.hpp"

trefoil::PluginEntry& trefoil::this_plugin() noexcept {
  static PluginEntry entry{abi_version, nullptr, own_fingerprint};
  return entry;
}

extern "C" [[gnu::visibility("default")]] const trefoil::PluginEntry* trefoil_plugin() {
  return &trefoil::this_plugin();
}
