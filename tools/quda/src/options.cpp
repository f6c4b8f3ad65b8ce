#include "options.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <vector>

namespace trefoil_quda {
namespace {

using Names = std::vector<std::string>;

std::string variable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : fallback;
}

Json parse_without_repeats(std::istream& text) {
  const int deepest = 32;
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > deepest) refuse("it is nested more than {} deep", deepest);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second) {
      refuse("the key {} is repeated", parsed.dump());
    }
    return true;
  };
  return Json::parse(text, watch, true, true);
}

/// Follows the key `solver`, since a node that wraps another hands it the host's system.
void check_node(const std::string& path, const Json& node, const Names& hosts_keys) {
  if (!node.is_object()) refuse("{} has to be an object with the keys of a node", path);
  if (node.contains("type") && !node["type"].is_string()) refuse("{}/type has to be the name of a type", path);
  for (const std::string& key : hosts_keys) {
    if (node.contains(key)) refuse("{}/{} is the host's to set; remove it", path, key);
  }
  if (node.contains("solver")) check_node(path + "/solver", node["solver"], hosts_keys);
}

void check_roles(const Json& solvers) {
  const Names limits{"tolerance", "absolute_tolerance", "heavy_quark_tolerance", "max_iterations"};
  const auto limits_and = [&](const char* key) {
    Names keys = limits;
    keys.emplace_back(key);
    return keys;
  };
  const std::map<std::string, Names> hosts_keys{
      {"bicgstab", limits},
      {"cg", limits},
      {"eigensolver", {"count", "end", "tolerance"}},
      {"even_odd", limits_and("solver")},
      {"gcr", limits},
      {"multigrid", {"operator"}},
      {"outer", limits_and("preconditioner")},
      {"shifts", limits},
  };
  if (!solvers.is_object()) refuse("it has to hold an object, with a node for each role that it changes");
  Names roles;
  for (const auto& entry : hosts_keys) roles.push_back(entry.first);
  for (const auto& [role, node] : solvers.items()) {
    if (!hosts_keys.contains(role)) refuse("\"{}\" is no role; use {}", role, fmt::join(roles, ", "));
    check_node("/" + role, node, hosts_keys.at(role));
  }
}

Json read_solvers(const std::string& path) {
  try {
    std::ifstream file(path);
    if (!file) refuse("{}", std::strerror(errno));
    Json solvers = parse_without_repeats(file);
    check_roles(solvers);
    return solvers;
  } catch (const std::exception& fault) {
    refuse("TREFOIL_QUDA_SOLVERS: {}: {}", path, fault.what());
  }
}

}  // namespace

Options Options::from_environment() {
  Options options;
  options.backend = variable("TREFOIL_QUDA_BACKEND", "auto");
  const std::string tuning = variable("TREFOIL_QUDA_TUNING", "trefoil");
  if (tuning != "trefoil" && tuning != "host") refuse("TREFOIL_QUDA_TUNING is \"{}\"; use trefoil or host", tuning);
  options.host_tuning = tuning == "host";
  options.solvers_path = variable("TREFOIL_QUDA_SOLVERS", "");
  if (!options.solvers_path.empty()) options.solvers = read_solvers(options.solvers_path);
  return options;
}

Json Options::overridden(const char* role, Json node) const {
  if (!solvers.contains(role)) return node;
  const Json& wanted = solvers[role];
  if (wanted.contains("type") && wanted["type"] != node["type"]) return wanted;
  node.merge_patch(wanted);
  return node;
}

std::string Options::describe() const {
  std::string text = host_tuning
                         ? "Solvers are tuned by the host's parameters"
                         : "Solvers are tuned by Trefoil's defaults (TREFOIL_QUDA_TUNING=host takes the host's)";
  if (!solvers_path.empty()) text += ", and then by " + solvers_path;
  return text + ".";
}

}  // namespace trefoil_quda
