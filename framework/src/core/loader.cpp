// Opening a plugin's library.
#include <dlfcn.h>

#include <boost/dll/shared_library.hpp>
#include <sstream>

#include "fingerprint.hpp"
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

constexpr std::string_view rebuild = "rebuild it from its sources against this installation";

void require_abi(const Manifest& manifest, int abi) {
  if (abi != abi_version) {
    throw InputError(text("{} was built for plugin ABI {}, and this Trefoil has {}; {}", manifest.library, abi,
                          abi_version, rebuild));
  }
}

std::vector<std::string> parts_of(const std::string& fingerprint) {
  std::vector<std::string> parts;
  std::istringstream stream(fingerprint);
  for (std::string part; std::getline(stream >> std::ws, part, ',');) parts.push_back(part);
  return parts;
}

/// The parts of one fingerprint that the other lacks, as in "fmt 9.1.0".
std::string difference(const std::string& fingerprint, const std::string& other) {
  std::vector<std::string> parts = parts_of(fingerprint);
  for (const std::string& shared : parts_of(other)) std::erase(parts, shared);
  return parts.empty() ? "unknown headers" : join(parts, " and ");
}

void require_fingerprint(const Manifest& manifest, const std::string& fingerprint) {
  if (fingerprint != own_fingerprint) {
    throw InputError(text("{} was built with {}, and this Trefoil with {}; {}", manifest.library,
                          difference(fingerprint, own_fingerprint), difference(own_fingerprint, fingerprint), rebuild));
  }
}

}  // namespace

const PluginEntry& load_plugin(const Manifest& manifest) {
  // These come first, because opening a library already runs its code.
  require_abi(manifest, manifest.abi);
  require_fingerprint(manifest, manifest.fingerprint);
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
  // A manifest may be newer than the library beside it.
  require_abi(manifest, entry.abi);
  require_fingerprint(manifest, entry.fingerprint);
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
