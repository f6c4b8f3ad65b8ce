// A library of another build, whatever its manifest says. OTHER_ABI is added to the version of its entry.
#include "trefoil/core/plugin.hpp"

extern "C" const trefoil::PluginEntry* trefoil_plugin() {
  static const trefoil::PluginEntry entry{trefoil::abi_version + OTHER_ABI, nullptr, "headers 000000000000"};
  return &entry;
}
