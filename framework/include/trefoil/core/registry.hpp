// What is installed. Manifests are read at once; a library is loaded only when one of its classes is needed.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "trefoil/core/json.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil {

/// The file NAME.plugin.json beside a plugin's library.
struct Manifest {
  std::string name;
  std::string library;  ///< The full path.
  int abi = 0;
  /// What the plugin was built with, as in "headers 0123456789ab, nlohmann-json 3.11.2, fmt 9.1.0".
  std::string fingerprint;
  bool built_in = false;  ///< Whether it is one of Trefoil's own, whose types give way to a third party's.
  std::string backend;    ///< Empty if the plugin has no kernels and serves all backends.
  std::string variant;    ///< The instruction set of a cpu build. Field layouts differ between variants.
  std::vector<std::string> cpu_features;
  int priority = 0;  ///< Among backends, `auto` tries the highest first.
  std::vector<std::string> services;
  std::map<std::string, std::shared_ptr<const Json>> types;  ///< Schemas by node type.

  bool offers(const std::string& type_or_service) const;
};

class Registry {
 public:
  /// Searches the folder `trefoil` beside libtrefoil, then TREFOIL_PLUGIN_PATH, then `folders`.
  explicit Registry(const std::vector<std::string>& folders = {});

  const std::vector<Manifest>& manifests() const { return manifests_; }
  /// Folders and manifests that could not be read, each with its reason.
  const std::vector<std::string>& problems() const { return problems_; }
  /// A sentence for each built-in type that a third party's has replaced. No built-in manifest lists it any more.
  const std::vector<std::string>& replacements() const { return replacements_; }

  /// Null for an unknown type.
  const Json* schema(const std::string& type) const;
  /// All types, or those of one kind.
  std::vector<std::string> types(const std::string& kind = "") const;

  /// The backends' manifests, best first.
  std::vector<const Manifest*> backends() const;

  /// The plugin that offers a type or service on a backend. Throws an InputError if none does, or more than one.
  const Manifest& provider(const std::string& name, const Manifest* backend) const;

 private:
  void scan(const std::string& folder);
  void give_way_to_third_parties();

  std::vector<Manifest> manifests_;
  std::vector<std::string> problems_;
  std::vector<std::string> replacements_;
};

/// Loads a plugin, for the life of the process. Throws an InputError that says why if it cannot be used: the processor
/// lacks an instruction set, the library does not open, it has no entry, or it was built with other headers.
const PluginEntry& load_plugin(const Manifest& manifest);

/// Loads a plugin and finds one of its classes.
const Offer& load_offer(const Manifest& manifest, const std::string& name);

}  // namespace trefoil
