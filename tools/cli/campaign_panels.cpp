#include "campaign_panels.hpp"

#include "campaign_runner.hpp"
#include "configurations.hpp"
#include "ensemble_panels.hpp"
#include "results.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

/// The tasks of one ensemble.
struct Stream {
  void add(const Expansion& expansion, const Json& report, double position) {
    const std::vector<ReportValue> results = ReportValue(report)["tasks"].list();
    for (std::size_t i = 0; i < std::min(results.size(), expansion.groups.size()); ++i) {
      const std::string group = expansion.groups[i]["group"];
      if (places.emplace(group, tasks.size()).second) {
        tasks.emplace_back(name.empty() ? group : text("{} ({})", group, name), counter);
      }
      tasks[places.at(group)].add(position, results[i]);
    }
  }

  std::string name;
  std::string counter;
  std::size_t passes = 0;
  std::map<std::string, std::size_t> places = {};
  std::vector<Ensemble> tasks = {};
};

}  // namespace

bool names_campaign(const std::string& path) {
  try {
    return !is_stream(path) && Campaign::is_one(Job::read(path).document);  // A pipe can be read only once.
  } catch (const InputError&) {
    return false;  // It is read as a report, which names its faults.
  }
}

std::vector<Panel> draw_campaign(const std::string& title, const Options& options) {
  const Campaign campaign = read_campaign(options);
  if (!campaign.has_output()) throw InputError("/output", "the job names no results; plot the report of its run");
  const Registry registry(options.plugin_folders);
  const Results results(campaign, registry);
  const std::string counter = counter_of(campaign, registry);
  std::vector<Stream> streams;
  std::map<std::string, std::size_t> places;
  std::size_t drawn = 0;
  for (std::size_t n = 0; n < campaign.size(); ++n) {
    Json variables = campaign.variables(n);
    const Expansion expansion = campaign.expand(variables);
    const Json number = variables.value(counter, Json());
    variables.erase(counter);
    const std::string name = describe_variables(variables);
    if (places.emplace(name, streams.size()).second)
      streams.push_back({name, counter.empty() ? "configuration" : counter});
    Stream& stream = streams[places.at(name)];
    const std::size_t pass = stream.passes++;
    if (std::cmp_less(pass, options.cut) || !results.has(expansion)) continue;
    const double position = number.is_number() ? number.get<double>() : static_cast<double>(pass);
    stream.add(expansion, results.read(expansion), position);
    ++drawn;
  }
  if (drawn == 0) {
    throw InputError(text("{} has no results{}; run it first, with the same --set", options.subject,
                          options.cut > 0 ? text(" beyond --cut {}", options.cut) : ""));
  }
  std::vector<Panel> panels{draw_notes(title, {text("It shows {} of {} configurations.", drawn, campaign.size())})};
  for (const Stream& stream : streams) {
    for (const Ensemble& task : stream.tasks) task.draw(panels, options.bin);
  }
  return panels;
}

}  // namespace trefoil::cli
