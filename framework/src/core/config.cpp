#include "trefoil/core/config.hpp"

#include <filesystem>
#include <limits>

#include "trefoil/core/format.hpp"
#include "trefoil/core/graph.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

Context& Config::context() const { return graph_->context(); }

const Json& Config::json() const { return graph_->effective_job().at(Json::json_pointer(path_)); }

bool Config::has(std::string_view key) const { return graph_->effective_job().contains(Json::json_pointer(path(key))); }

template <class T>
T Config::get(std::string_view key) const {
  const Json& value = graph_->effective_job().at(Json::json_pointer(path(key)));
  if constexpr (std::is_same_v<T, Precision>) {
    return precision_named(value.get<std::string>());
  } else {
    if constexpr (std::is_same_v<T, int> || std::is_same_v<T, Coordinate>) {
      constexpr int largest = std::numeric_limits<int>::max();
      for (const Json& number : value) {
        if (std::abs(number.get<double>()) > largest) fail(key, text("{} is beyond {}", number.dump(), largest));
      }
    }
    return value.get<T>();
  }
}

template bool Config::get(std::string_view) const;
template int Config::get(std::string_view) const;
template std::uint64_t Config::get(std::string_view) const;
template double Config::get(std::string_view) const;
template std::string Config::get(std::string_view) const;
template Coordinate Config::get(std::string_view) const;
template Precision Config::get(std::string_view) const;

std::string Config::claimed_file(std::string_view key, bool writes) const {
  std::string name = std::filesystem::path(graph_->job_.folder) / get<std::string>(key);
  graph_->claim_file(name, path(key), writes);
  graph_->file_names_[path(key)] = name;
  return name;
}

const FileUses& Config::files() const { return graph_->files_; }

void Config::settle(std::string_view key, const Json& value) const {
  settle_value(graph_->job_, context().registry(), path(key), value);
}

const std::vector<std::pair<std::string, std::shared_ptr<Node>>>& Config::built_nodes() const { return graph_->built_; }

void Config::hold(const std::string& node_path) const { graph_->note_hold(path_, node_path); }

Config Config::of(std::string_view key) const {
  const Json& value = graph_->effective_job().at(Json::json_pointer(path(key)));
  if (!value.is_string()) return {*graph_, path(key)};
  graph_->note_use(path_, node_path(value));
  return {*graph_, node_path(value)};
}

/// Code that was not written for open links would treat their zeros as matrices of SU(3). A seed only hashes them.
std::shared_ptr<Node> Config::any_node(std::string_view key) const {
  std::shared_ptr<Node> node = graph_->build(of(key).path());
  const auto* gauge = dynamic_cast<const GaugeField*>(node.get());
  if (gauge == nullptr || !gauge->open() || key == "seed_from") return node;
  const auto type = get<std::string>("type");
  const Json::json_pointer accepts(text("/properties/{}/open", key));
  if (context().registry().schema(type)->value(accepts, false)) return node;
  fail(key, text("these links have open boundaries, and {} takes only periodic ones", type));
}

}  // namespace trefoil
