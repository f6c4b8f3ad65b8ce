#include "results.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "configurations.hpp"
#include "report_file.hpp"
#include "report_value.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return names;
}

std::filesystem::path folder_of_result(const Expansion& expansion) {
  return std::filesystem::absolute(expansion.output).parent_path();
}

/// The job's folder, as seen from that of the result.
std::string way_to_job(const Expansion& expansion) {
  return std::filesystem::relative(std::filesystem::absolute(std::filesystem::path(expansion.job.folder) / "."),
                                   folder_of_result(expansion));
}

/// Makes the names of files start at the folder `result`. They have started at `job`, which is relative to that.
void rebase_files(Json& value, const std::filesystem::path& result, const std::string& job) {
  if (!value.is_structured()) return;
  for (const auto& [key, part] : value.items()) {
    rebase_files(part, result, job);
    if (!value.contains("type") || !part.is_string() || (key != "path" && key != "load")) continue;
    std::error_code unreachable;
    const std::filesystem::path file = result / job / part.get<std::string>();
    const std::filesystem::path rebased = std::filesystem::relative(file, result, unreachable);
    part = (unreachable ? file : rebased).string();
  }
}

/// What has to stay the same: neither the order of keys counts, nor whether a default is written out, nor how a file is
/// reached.
nlohmann::json essence(Json document, const Json& groups, const Registry& registry, const std::filesystem::path& result,
                       const std::string& folder) {
  rebase_files(document, result, folder);
  Job job = with_own_draws({std::move(document)}, registry);
  validate(job, registry);
  nlohmann::json kept = job.document;
  kept.erase("$schema");
  for (const Json& task : groups) kept["groups"].push_back(nlohmann::json(task.value("group", Json())));
  return kept;
}

std::string shown_at(const nlohmann::json& document, const std::string& path) {
  constexpr std::size_t longest = 100;
  const nlohmann::json::json_pointer pointer(path);
  if (!document.contains(pointer)) return "nothing";
  return document[pointer].dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace).substr(0, longest);
}

}  // namespace

std::shared_ptr<const Hdf5Reports> format_of(const std::string& path, const Registry& registry) {
  if (!path.ends_with(".h5")) return nullptr;
  if (std::ranges::none_of(registry.manifests(), [](const auto& one) { return one.offers(Hdf5Reports::service); })) {
    throw InputError(
        text("{} needs the plugin hdf5, which is not installed; build Trefoil with libhdf5, or keep "
             "results in .json files",
             path));
  }
  const Offer& offer = load_offer(registry.provider(Hdf5Reports::service, nullptr), Hdf5Reports::service);
  return std::static_pointer_cast<const Hdf5Reports>(offer.make_service(nullptr));
}

Results::Results(const Campaign& campaign, const Registry& registry)
    : campaign_(campaign),
      registry_(registry),
      hdf5_(format_of(campaign.expand(campaign.variables(0)).output, registry)) {}

Json Results::stored(const std::string& path, bool arrays) const {
  try {
    Json report = hdf5_ ? hdf5_->read(path, arrays) : read_report(path);
    const ReportValue own = ReportValue(report)["campaign"];
    const auto is_object = [](const ReportValue& value) { return value.json().is_object(); };
    if (!is_object(own["job"]) || !is_object(own["variables"]) ||
        !std::ranges::all_of(own["groups"].list(), is_object)) {
      throw InputError(path + " is no result of a campaign");
    }
    return report;
  } catch (const InputError& error) {
    throw InputError("/output", text("{}. Move {} away, and its configuration will be measured", error.what(), path));
  }
}

void Results::require_same(const Expansion& expansion, const Json& report) const {
  const Json& own = report["campaign"];
  const Json groups = own.value("groups", Json());
  const std::string folder = way_to_job(expansion);
  const std::string folder_before = own.value("folder", Json()).is_string() ? own["folder"].get<std::string>() : folder;
  if (own["job"] == expansion.job.document && groups == expansion.groups && folder_before == folder) return;
  const std::filesystem::path result = folder_of_result(expansion);
  const nlohmann::json before = essence(own["job"], groups, registry_, result, folder_before);
  const nlohmann::json now = essence(expansion.job.document, expansion.groups, registry_, result, folder);
  if (before == now) return;
  // The groups follow from the tasks unless they are stated, so they are the last to blame.
  const nlohmann::json changes = nlohmann::json::diff(before, now);
  const auto in_groups = [](const auto& change) { return change["path"].dump().starts_with("\"/groups"); };
  const auto first = std::find_if_not(changes.begin(), changes.end(), in_groups);
  std::string path = (first != changes.end() ? *first : changes.front())["path"];
  if (path.ends_with("/-")) {
    path.replace(path.size() - 1, 1,
                 std::to_string(before[nlohmann::json::json_pointer(path).parent_pointer()].size()));
  }
  const std::string message =
      text(R"({} holds results of another job, which had {} where this one has {}. Name another "output", or move )"
           "the earlier results away",
           expansion.output, shown_at(before, path), shown_at(now, path));
  throw expansion.locate(InputError(first != changes.end() ? path : "/tasks", message));
}

bool Results::has(const Expansion& expansion) const {
  std::error_code unreachable;
  if (!std::filesystem::exists(expansion.output, unreachable)) return false;
  require_same(expansion, stored(expansion.output, false));
  return true;
}

void Results::require_one_job() const {
  for (const std::string& path : files_matching(campaign_.output_pattern())) {
    Json report;
    std::optional<Expansion> expansion;
    try {
      report = stored(path, false);
      expansion = campaign_.expand(report["campaign"]["variables"]);
    } catch (const InputError&) {
      continue;  // It only has a similar name.
    }
    std::error_code absent;
    if (std::filesystem::equivalent(expansion->output, path, absent)) require_same(*expansion, report);
  }
}

Json Results::read(const Expansion& expansion) const { return stored(expansion.output, true); }

void Results::write(const Expansion& expansion, const Json& variables, Json report) const {
  report["campaign"] = {{"variables", variables},
                        {"groups", expansion.groups},
                        {"job", expansion.job.document},
                        {"folder", way_to_job(expansion)}};
  write_file(expansion.output, hdf5_ ? hdf5_->encode(report) : report_text(report));
}

}  // namespace trefoil::cli
