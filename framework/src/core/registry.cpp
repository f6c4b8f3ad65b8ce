#include "trefoil/core/registry.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&own_folder), &library);
  return fs::path(library.dli_fname).parent_path() / "trefoil";
}

Manifest read_manifest(const fs::path& path) {
  const Json json = Json::parse(std::ifstream(path));
  Manifest manifest;
  manifest.name = json.at("name");
  manifest.library = path.parent_path() / json.at("library").get<std::string>();
  manifest.abi = json.at("abi");
  manifest.fingerprint = json.value("fingerprint", "");
  manifest.built_in = json.value("built_in", false);
  manifest.backend = json.value("backend", "");
  manifest.variant = json.value("variant", "");
  manifest.cpu_features = json.value("cpu_features", std::vector<std::string>{});
  manifest.priority = json.value("priority", 0);
  manifest.services = json.value("services", std::vector<std::string>{});
  for (const Json& schema : json.value("types", Json::array())) {
    if (!schema.at("kind").is_string() || !schema.at("properties").is_object()) {
      throw std::runtime_error("a schema needs a text `kind` and an object `properties`");
    }
    manifest.types[schema.at("title")] = std::make_shared<Json>(schema);
  }
  return manifest;
}

}  // namespace

bool Manifest::offers(const std::string& type_or_service) const {
  return types.contains(type_or_service) || std::count(services.begin(), services.end(), type_or_service) > 0;
}

Registry::Registry(const std::vector<std::string>& folders) {
  std::vector<std::string> path{own_folder()};
  if (const char* variable = std::getenv("TREFOIL_PLUGIN_PATH")) {
    std::istringstream entries(variable);
    for (std::string entry; std::getline(entries, entry, ':');) {
      if (!entry.empty()) path.push_back(entry);
    }
  }
  path.insert(path.end(), folders.begin(), folders.end());
  std::set<fs::path> seen;
  for (const std::string& folder : path) {
    std::error_code failure;
    const fs::path canonical = fs::canonical(folder, failure);
    if (failure) {
      problems_.push_back(text("plugin folder {}: {}", folder, failure.message()));
    } else if (seen.insert(canonical).second) {
      scan(canonical);
    }
  }
  give_way_to_third_parties();
}

// A job means the same on every backend, so a built-in type also gives way where the third party's is not built.
void Registry::give_way_to_third_parties() {
  for (const Manifest& theirs : manifests_) {
    if (theirs.built_in) continue;
    for (const auto& type : theirs.types) {
      const std::string& name = type.first;
      const auto clashes = [&](const Manifest& ours) {
        return ours.built_in && ours.types.contains(name) &&
               (ours.backend.empty() || theirs.backend.empty() || ours.backend == theirs.backend);
      };
      if (std::ranges::none_of(manifests_, clashes)) continue;
      for (Manifest& ours : manifests_) {
        if (ours.built_in) ours.types.erase(name);
      }
      replacements_.push_back(
          text("\"{}\" of {} replaces the built-in type; rename it to use both", name, theirs.library));
    }
  }
}

void Registry::scan(const std::string& folder) {
  std::error_code failure;
  const std::set<fs::path> files(fs::directory_iterator(folder, failure), fs::directory_iterator{});
  if (failure) problems_.push_back(text("plugin folder {}: {}", folder, failure.message()));
  for (const fs::path& file : files) {
    if (!file.string().ends_with(".plugin.json")) continue;
    try {
      manifests_.push_back(read_manifest(file));
    } catch (const std::exception& error) {
      problems_.push_back(text("manifest {}: {}", file.string(), error.what()));
    }
  }
}

const Json* Registry::schema(const std::string& type) const {
  for (const Manifest& manifest : manifests_) {
    if (const auto found = manifest.types.find(type); found != manifest.types.end()) return found->second.get();
  }
  return nullptr;
}

std::vector<std::string> Registry::types(const std::string& kind) const {
  std::set<std::string> names;
  for (const Manifest& manifest : manifests_) {
    for (const auto& [name, schema] : manifest.types) {
      if (kind.empty() || schema->at("kind") == kind) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<const Manifest*> Registry::backends() const {
  std::vector<const Manifest*> found;
  for (const Manifest& manifest : manifests_) {
    if (manifest.offers("backend")) found.push_back(&manifest);
  }
  std::stable_sort(found.begin(), found.end(), [](const auto* a, const auto* b) { return a->priority > b->priority; });
  return found;
}

const Manifest& Registry::provider(const std::string& name, const Manifest* backend) const {
  const Manifest* chosen = nullptr;
  std::set<std::string> elsewhere;
  for (const Manifest& manifest : manifests_) {
    if (!manifest.offers(name)) continue;
    if (!manifest.backend.empty() &&
        (backend == nullptr || manifest.backend != backend->backend || manifest.variant != backend->variant)) {
      elsewhere.insert(manifest.variant.empty() ? manifest.backend : manifest.backend + "-" + manifest.variant);
    } else if (chosen != nullptr) {
      throw InputError(text("both {} and {} offer \"{}\"; remove one", chosen->library, manifest.library, name));
    } else {
      chosen = &manifest;
    }
  }
  if (chosen != nullptr) return *chosen;
  if (elsewhere.empty() || backend == nullptr) throw InputError(text("no installed plugin offers \"{}\"", name));
  throw InputError(text("\"{}\" is not built for the backend {}; use --backend {}", name, backend->name,
                        join({elsewhere.begin(), elsewhere.end()})));
}

}  // namespace trefoil
