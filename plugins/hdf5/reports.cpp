// A report as an HDF5 file: a group for each task, with a dataset for each of its numbers and arrays. The attribute
// `report` holds all the rest as JSON, so that nothing is lost.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "objects.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/json_text.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/service/hdf5.hpp"

namespace trefoil::hdf5 {
namespace {

constexpr int layout_version = 1;

bool is_link_name(const std::string& name) {
  return !name.empty() && name != "." && name.find_first_of(std::string("/\0", 2)) == std::string::npos;
}

/// Null if the task does not state it.
Json stated(const Json& task, const char* table, const std::string& key) {
  return task.contains(table) && task[table].contains(key) ? task[table][key] : Json();
}

class TaskWriter {
 public:
  TaskWriter(const Group& group, const Json& task) : group_(group), task_(task) {
    for (const auto& [key, value] : task.items()) {
      if (const std::optional<Shape> shape = shape_of(value); shape && is_link_name(key)) shapes_[key] = *shape;
    }
  }

  /// Returns the task without its arrays.
  Json write() {
    Json rest = Json::object();
    for (const auto& [key, value] : task_.items()) {
      if (shapes_.contains(key)) group_.add_dataset(key, value);
      rest[key] = shapes_.contains(key) && value.is_array() ? Json() : value;
    }
    for (const auto& [key, shape] : shapes_) {
      if (shape.size() == 1 && wanted_axis(key, 0) == key) {
        group_.make_axis(key);
        axes_[key] = shape[0];
      }
    }
    for (const auto& [key, shape] : shapes_) {
      for (unsigned d = 0; d < shape.size() && !axes_.contains(key); ++d) group_.attach_axis(axis_of(key, d), key, d);
    }
    return rest;
  }

 private:
  std::string wanted_axis(const std::string& key, unsigned dimension) const {
    const Json names = stated(task_, "axes", key);
    const bool named = names.is_array() && names.size() == shapes_.at(key).size() && names[dimension].is_string() &&
                       is_link_name(names[dimension]);
    return named ? names[dimension].get<std::string>() : text("{}_{}", key, dimension);
  }

  /// The scale of one dimension, which it makes if it is new. A name that is taken by other data gets an underscore.
  std::string axis_of(const std::string& key, unsigned dimension) {
    const std::string wanted = wanted_axis(key, dimension);
    const hsize_t length = shapes_.at(key)[dimension];
    std::string name = wanted;
    for (; group_.has(name); name += '_') {
      if (axes_.contains(name) && axes_.at(name) == length) return name;
    }
    group_.add_dataset(name, coordinates_of(wanted, length));
    group_.make_axis(name);
    axes_[name] = length;
    return name;
  }

  Json coordinates_of(const std::string& axis, hsize_t length) const {
    Json values = stated(task_, "coordinates", axis);
    if (values.is_null() && axis == "complex") values = Json::array({"re", "im"});
    if (!values.is_array() || values.size() != length) {
      values = Json::array();
      for (hsize_t i = 0; i < length; ++i) values.push_back(i);
    }
    if (shape_of(values) != Shape{length}) {
      for (Json& label : values) label = text_of(label);
    }
    return values;
  }

  const Group& group_;
  const Json& task_;
  std::map<std::string, Shape> shapes_;
  std::map<std::string, hsize_t> axes_;
};

/// The variables become scalar coordinates, along which xarray can join the files. A name that is taken gets an
/// underscore.
void add_variables(const Group& group, const Json& variables) {
  std::string names;
  for (const auto& [wanted, value] : variables.items()) {
    std::string name = wanted;
    while (group.has(name) || (name != wanted && variables.contains(name))) name += '_';
    group.add_dataset(name, value.is_number() ? value : Json(text_of(value)));
    names += (names.empty() ? "" : " ") + name;
  }
  if (!names.empty()) group.set_attribute("coordinates", names);
}

/// The paths and the checksums of the gauge files that were read, each in one text.
Json gauge_files(const Json& nodes) {
  std::vector<std::string> paths;
  std::vector<std::string> checksums;
  for (const Json& node : nodes) {
    if (!node.contains("su3_deviation") || std::ranges::count(paths, text_of(node.value("path", Json()))) > 0) continue;
    paths.push_back(text_of(node.value("path", Json())));
    checksums.push_back(text_of(node.value("checksum", node.value("computed_checksum", Json()))));
  }
  return paths.empty() ? Json::object() : Json{{"gauge_file", join(paths, ", ")}, {"checksum", join(checksums, ", ")}};
}

class Reports final : public Hdf5Reports {
 public:
  std::string encode(const Json& report) const override {
    const Json& campaign = report.at("campaign");
    const Json fields = gauge_files(report.at("nodes"));
    const Group file = Group::file_in_memory();
    Json rest = Json::object();
    for (const auto& [key, value] : report.items()) rest[key] = key == "tasks" ? Json::array() : value;
    for (std::size_t i = 0; i < report.at("tasks").size(); ++i) {
      const Group group = file.add_group(campaign.at("groups").at(i).at("group"));
      rest["tasks"].push_back(TaskWriter(group, report["tasks"][i]).write());
      Json variables = campaign.at("variables");
      variables.update(campaign["groups"][i].at("variables"));
      add_variables(group, variables);
      group.set_attribute("task", report.at("job").at("tasks").at(i));
      for (const auto& [key, value] : fields.items()) group.set_attribute(key, value);
    }
    file.set_attribute("version", layout_version);
    for (const char* key : {"trefoil", "backend", "job"}) file.set_attribute(key, report.at(key));
    for (const auto& [key, value] : fields.items()) file.set_attribute(key, value);
    file.set_attribute("variables", campaign.at("variables"));
    file.set_attribute("report", rest);
    return file.bytes();
  }

  Json read(const std::string& path, bool arrays) const override {
    try {
      const Group file = Group::file_to_read(path);
      Json report = parse_json(file.text_attribute("report"));
      if (report.at("version") != 1) throw std::runtime_error("a later Trefoil has written it");
      for (std::size_t i = 0; arrays && i < report.at("tasks").size(); ++i) {
        const Group group = file.group(report.at("campaign").at("groups").at(i).at("group"));
        for (const auto& [key, value] : report["tasks"].at(i).items()) {
          if (value.is_null() && is_link_name(key) && group.has(key)) value = group.dataset(key);
        }
      }
      return report;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw InputError(text("{} is damaged, or no result of a campaign: {}", path, json_reason(error)));
    }
  }
};

TREFOIL_SERVICE(Hdf5Reports::service, Reports);

}  // namespace
}  // namespace trefoil::hdf5
