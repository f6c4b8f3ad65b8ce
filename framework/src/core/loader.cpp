// Opening a plugin's library.
#include <dlfcn.h>

#include <boost/dll/shared_library.hpp>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/registry.hpp"

namespace trefoil {
namespace {

/// True only if the operating system also saves the registers. An unknown feature counts as missing.
bool processor_has([[maybe_unused]] const std::string& feature) {
#if defined(__x86_64__)
  if (feature == "avx2") return __builtin_cpu_supports("avx2");
  if (feature == "fma") return __builtin_cpu_supports("fma");
  if (feature == "avx512f") return __builtin_cpu_supports("avx512f");
  if (feature == "avx512vl") return __builtin_cpu_supports("avx512vl");
  if (feature == "avx512dq") return __builtin_cpu_supports("avx512dq");
  if (feature == "avx512bw") return __builtin_cpu_supports("avx512bw");
#endif
  return false;
}

void require_abi(const Manifest& manifest, int abi) {
  if (abi != abi_version) {
    throw InputError(text("{} was built for plugin ABI {}, and this Trefoil has {}; rebuild it", manifest.library, abi,
                          abi_version));
  }
}

}  // namespace

const PluginEntry& load_plugin(const Manifest& manifest) {
  // These come first, because opening a library already runs its code.
  require_abi(manifest, manifest.abi);
  for (const std::string& feature : manifest.cpu_features) {
    if (!processor_has(feature)) throw InputError("this processor lacks " + feature);
  }

  // Never unloaded: exceptions, thread pools and vendor runtimes outlive the objects that a plugin made.
  const auto mode = static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  std::error_code failure;
  const boost::dll::shared_library library(manifest.library, failure, mode);
  if (failure) {
    const char* reason = dlerror();
    throw InputError(text("cannot open {}: {}", manifest.library, reason != nullptr ? reason : failure.message()));
  }
  if (!library.has("trefoil_plugin")) {
    throw InputError(text("{} has no entry trefoil_plugin; build it with trefoil_add_plugin", manifest.library));
  }
  const PluginEntry& entry = *library.get<const PluginEntry*()>("trefoil_plugin")();
  require_abi(manifest, entry.abi);
  return entry;
}

const Offer& load_offer(const Manifest& manifest, const std::string& name) {
  for (const Offer* offer = load_plugin(manifest).offers; offer != nullptr; offer = offer->next) {
    const bool constructs =
        manifest.types.contains(name) ? offer->make_node != nullptr : offer->make_service != nullptr;
    if (offer->name == name && constructs) return *offer;
  }
  throw InputError(text("{} does not register \"{}\", which its manifest lists", manifest.library, name));
}

}  // namespace trefoil
