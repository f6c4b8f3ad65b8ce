// A library of another release, whatever its manifest says.
#include "trefoil/core/plugin.hpp"

extern "C" const trefoil::PluginEntry* trefoil_plugin() {
  static const trefoil::PluginEntry entry{trefoil::abi_version + 1000, nullptr};
  return &entry;
}
