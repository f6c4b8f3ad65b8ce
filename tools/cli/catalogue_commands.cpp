// trefoil plugins and trefoil describe
#include <algorithm>
#include <iostream>
#include <sstream>

#include "commands.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/job.hpp"
#include "trefoil/core/schema.hpp"

namespace trefoil::cli {
namespace {

/// Breaks a text into lines of at most 100 columns.
std::string paragraph(const std::string& words, std::size_t indent) {
  constexpr std::size_t columns = 100;
  std::string lines;
  std::string line;
  std::istringstream stream(words);
  for (std::string word; stream >> word; line += (line.empty() ? "" : " ") + word) {
    if (!line.empty() && indent + line.size() + 1 + word.size() > columns) {
      lines += std::string(indent, ' ') + std::exchange(line, "") + '\n';
    }
  }
  return line.empty() ? lines : lines + std::string(indent, ' ') + line + '\n';
}

struct Verdict {
  bool usable;
  std::string detail;
};

Verdict try_backend(const Manifest& manifest, const Options& options) {
  try {
    return {true, Context({manifest.name, options.plugin_folders}).backend()->description()};
  } catch (const BackendUnusable& error) {
    return {false, error.reason()};
  }
}

Verdict try_plugin(const Manifest& manifest, const std::map<std::string, Verdict>& backends, const Registry& registry) {
  const Manifest* backend = nullptr;
  for (const Manifest* candidate : registry.backends()) {
    if (candidate->backend == manifest.backend && candidate->variant == manifest.variant) backend = candidate;
  }
  std::vector<std::string> offers = manifest.services;
  for (const auto& type : manifest.types) offers.push_back(type.first);
  try {
    load_plugin(manifest);
    if (!manifest.backend.empty() && backend == nullptr) return {false, "its backend is not installed"};
    if (backend != nullptr && !backends.at(backend->name).usable) return backends.at(backend->name);
    for (const std::string& name : offers) {
      registry.provider(name, backend);
      load_offer(manifest, name);
    }
  } catch (const InputError& error) {
    return {false, error.what()};
  }
  return {true, join(offers, ", ")};
}

void list_types(const Registry& registry) {
  std::map<std::string, std::vector<std::string>> kinds;
  for (const std::string& type : registry.types()) kinds[registry.schema(type)->at("kind")].push_back(type);
  for (const auto& [kind, types] : kinds) std::cout << kind << ":\n" << paragraph(join(types, ", "), 2);
}

void describe_keys(const Json& schema, std::size_t indent) {
  const Json required = schema.value("required", Json::array());
  for (const auto& [key, property] : schema.at("properties").items()) {
    if (key == "type") continue;
    std::string presence = std::count(required.begin(), required.end(), key) > 0 ? "required" : "optional";
    if (property.contains("default")) presence = "default " + property["default"].dump();
    std::cout << '\n'
              << paragraph(text("{} ({})", key, presence), indent)
              << paragraph(property.value("description", ""), indent + 4)
              << paragraph("Takes " + expectation(property) + ".", indent + 4);
    const Json& inner = property.contains("items") ? property["items"] : property;
    if (inner.contains("properties")) describe_keys(inner, indent + 4);
  }
}

}  // namespace

void plugins_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const Registry registry(options.plugin_folders);
  const auto print = [](const Manifest& manifest, const Verdict& verdict) {
    std::cout << text("  {:<29} {:<9} {}\n", manifest.name, verdict.usable ? "usable" : "unusable", verdict.detail);
  };
  std::map<std::string, Verdict> backends;
  std::cout << "Backends, in the order that --backend auto tries them:\n";
  for (const Manifest* manifest : registry.backends()) {
    print(*manifest, backends[manifest->name] = try_backend(*manifest, options));
  }
  std::cout << "\nPlugins:\n";
  for (const Manifest& manifest : registry.manifests()) {
    if (!manifest.offers("backend")) print(manifest, try_plugin(manifest, backends, registry));
  }
  for (const std::string& note : registry.replacements()) std::cout << "\nNote: " << note << '\n';
  for (const std::string& problem : registry.problems()) std::cout << "\nNot read: " << problem << '\n';
}

void describe_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const Registry registry(options.plugin_folders);
  if (options.subject.empty()) return list_types(registry);
  const Json* schema = registry.schema(options.subject);
  if (schema == nullptr) {
    throw InputError(text("unknown type \"{}\"; {}", options.subject, suggest(options.subject, registry.types())));
  }
  std::cout << text("{} ({})\n", options.subject, schema->at("kind").get<std::string>())
            << paragraph(schema->value("description", ""), 2);
  describe_keys(*schema, 2);
}

}  // namespace trefoil::cli
