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

Layout settle_layout(Json& keys) {
  static const Json schema = Json::parse(host_schema);
  validate_object(keys, schema, "/host");
  return {.order = {.axes = axis_order(keys, "axes"),
                    .even_odd = keys["sites"] == "even_odd",
                    .directions = axis_order(keys, "directions"),
                    .signed_links = keys["boundary"] == "signed_links",
                    .link_theta = keys["link_theta"],
                    .direction_first = keys["direction_first"],
                    .flavour_first = keys["flavour_first"],
                    .matrix_momenta = keys["momenta"] == "anti_hermitian"},
          .spin = spin_matrix(keys["gamma_basis"]),
          .mass_normalisation = keys["normalisation"] == "mass",
          .spread_boundary = keys["boundary"] == "spread",
          .overwrite_momenta = keys["forces"] == "overwrite"};
}

void require_layout_key(const std::string& pointer) {
  for (const std::string fixed : {"backend", "device", "grid", "rank_order", "plugin_path", "folder"}) {
    if (!(pointer + "/").starts_with("/host/" + fixed + "/")) continue;
    throw InputError(text("cannot change \"{}\", which is no key of the layout; create another context", pointer));
  }
}

void require_same_host(Communicator& communicator, Json keys) {
  for (const char* own : {"device", "folder", "plugin_path"}) keys.erase(own);
  require_agreement(communicator, keys, "the key host");
}

Settings::Settings(const std::string& job_text, const int* communicator) : keys(Json::object()) {
  Job job = Job::parse(job_text);
  if (job.document.is_object()) {
    keys = job.document.value("host", keys);
    job.document.erase("host");
    job.document.emplace("tasks", Json::array());
  }
  layout = settle_layout(keys);

  job.folder = keys["folder"];
  for (const std::string key : {"for", "output"}) {
    if (!job.document.contains(key)) continue;
    throw InputError("/" + key, R"(only `trefoil run` loops and writes results; here, give one value in "let")");
  }
  expansion = Campaign(std::move(job)).expand(Json::object());
  options.backend = keys["backend"];
  if (keys.contains("device")) options.device = keys["device"].get<int>();
  options.plugin_folders = keys["plugin_path"].get<std::vector<std::string>>();
  options.partition.rank_order = axis_order(keys, "rank_order");
  if (keys.contains("grid")) options.partition.grid = keys["grid"].get<Coordinate>();
  if (communicator != nullptr) {
    options.partition.communicator = load_mpi(Registry(options.plugin_folders))->adopt(*communicator);
    require_same_host(*options.partition.communicator, keys);
  }
}

}  // namespace trefoil::host
