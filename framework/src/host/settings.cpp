#include "settings.hpp"

#include <algorithm>
#include <numbers>

#include "host_schema.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/launcher.hpp"
#include "trefoil/core/validation.hpp"

namespace trefoil::host {
namespace {

Coordinate axis_order(const Json& keys, const std::string& key) {
  const std::string letters = keys[key];
  if (!std::ranges::is_permutation(letters, axis_names)) {
    throw InputError("/host/" + key, text(R"(expected each of x, y, z and t once, as in "tzyx", got "{}")", letters));
  }
  Coordinate order{};
  for (int n = 0; n < dimensions; ++n) order[n] = static_cast<int>(axis_names.find(letters[n]));
  return order;
}

/// The host's spinor is this matrix times ours.
FermionMap::Spin spin_matrix(const std::string& basis) {
  constexpr double r = 1 / std::numbers::sqrt2;
  if (basis == "degrand_rossi") return {{{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}}};
  if (basis == "ukqcd") return {{{-r, 0, r, 0}, {0, -r, 0, r}, {r, 0, r, 0}, {0, r, 0, r}}};
  return FermionMap::same_spin;
}

}  // namespace

Settings::Settings(const std::string& job_text, const int* communicator) : keys(Json::object()) {
  Job job = Job::parse(job_text);
  if (job.document.is_object()) {
    keys = job.document.value("host", keys);
    job.document.erase("host");
    job.document.emplace("tasks", Json::array());
  }
  validate_object(keys, Json::parse(host_schema), "/host");

  job.folder = keys["folder"];
  for (const std::string key : {"for", "output"}) {
    if (!job.document.contains(key)) continue;
    throw InputError("/" + key, R"(only `trefoil run` loops and writes results; here, give one value in "let")");
  }
  expansion = Campaign(std::move(job)).expand(Json::object());
  layout = {.order = {axis_order(keys, "axes"), keys["sites"] == "even_odd", axis_order(keys, "directions"),
                      keys["boundary"] == "signed_links"},
            .spin = spin_matrix(keys["gamma_basis"]),
            .mass_normalisation = keys["normalisation"] == "mass",
            .spread_boundary = keys["boundary"] == "spread"};
  options.backend = keys["backend"];
  options.plugin_folders = keys["plugin_path"].get<std::vector<std::string>>();
  options.partition.rank_order = axis_order(keys, "rank_order");
  if (keys.contains("grid")) options.partition.grid = keys["grid"].get<Coordinate>();
  if (communicator != nullptr) {
    options.partition.communicator = load_mpi(Registry(options.plugin_folders))->adopt(*communicator);
    Json shared = keys;
    for (const char* own : {"folder", "plugin_path"}) shared.erase(own);
    require_agreement(*options.partition.communicator, shared, "the key host");
  }
}

}  // namespace trefoil::host
