// The campaign for an input without an integrator: that of invert, offline_measurement or deriv_mg_tune.
#include <algorithm>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

/// The right-hand sides of every operator.
struct Sources {
  Json node;
  std::string stem;  ///< Of the propagator's file.
  double norm;       ///< Of each source, or 0 if it is not known.
  Json family = {};  ///< The values of {n}, if each source has a file.
};

Json range_of(int first, int last) { return {{"from", first}, {"to", last}}; }

/// The values of 3 spin + colour, written as 3 or 0-11.
Json indices_of(Section& global) {
  std::vector<int> ends = global.integers("Indices", 0, 11, '-');
  if (ends.empty()) ends = {0, 11};
  if (ends.size() > 2 || ends.front() > ends.back()) global.refuse("Indices", "Indices: expected FIRST or FIRST-LAST");
  return range_of(ends.front(), ends.back());
}

/// SourceLocation counts the sites with z fastest, and then y, x and t.
Json point_source(Draft& draft) {
  std::array<int, 4> site{};
  int rest = draft.global.integer("SourceLocation", 0, 0, INT32_MAX);
  for (const int axis : {2, 1, 0, 3}) {
    site[axis] = rest % draft.lattice[axis];
    rest /= draft.lattice[axis];
  }
  if (rest > 0) draft.global.refuse("SourceLocation", "SourceLocation is outside the lattice");
  return {{"type", "point_source"}, {"site", site}};
}

bool detects_slice(Section& global) { return boost::to_lower_copy(global.value("SourceTimeSlice", "")) == "detect"; }

Sources noise_sources(Draft& draft, bool volume, const std::string& stem) {
  Section& global = draft.global;
  Json node = {{"type", "z2_source"},
               {"count", global.integer("NoSamples", 1, 1, 60000)},
               {"seed", draft.seed},
               {"seed_from", "U"}};
  global.warn("SourceType", "the job draws its own Z2 x Z2 noise, and writes all samples into one file");
  if (!volume) {
    const bool drawn = detects_slice(global);
    node["time"] = drawn ? Json("random") : Json(global.integer("SourceTimeSlice", 0, 0, draft.lattice.back() - 1));
  }
  return {node, stem, noise_norm(draft, 12, volume ? 1 : draft.lattice.back())};
}

int slice_in_names(Section& global) {
  if (!detects_slice(global)) return global.integer("SourceTimeSlice", 0);
  global.refuse("SourceTimeSlice",
                "SourceTimeSlice = detect has no counterpart here; set it to the number in the files' names");
  return 0;
}

Sources sources_of(Draft& draft) {
  Section& global = draft.global;
  const std::string type =
      global.choice("SourceType", "point", {"point", "timeslice", "volume", "piontimeslice", "genpiontimeslice"});
  const std::string read = global.choice("ReadSource", "no", {"no", "yes", "nobutsave"});
  const std::string stem = global.name("PropagatorFilename", "source") + ".{conf:04}";
  const auto from_files = [&](const std::string& ending, const Json& family) {
    const std::string path = global.name("SourceFilename", "source") + ".{conf:04}" + ending;
    return Sources{{{"type", "file_source"}, {"path", path}}, stem + ending, 0, family};
  };
  if (read == "nobutsave") global.warn("ReadSource", "the job does not save its sources");
  if (type == "genpiontimeslice") {
    global.refuse("SourceType",
                  "SourceType = GenPionTimeSlice has no counterpart; write a job with a sequential_source");
  }
  if (type == "volume" && read == "yes") {
    return from_files(".{n:05}", range_of(0, global.integer("NoSamples", 1, 1, 1000) - 1));
  }
  if (type != "point" && type != "timeslice") return noise_sources(draft, type == "volume", stem);

  const std::string slice = text(".{:0{}}", slice_in_names(global), draft.lattice.back() > 99 ? 3 : 2);
  const Json indices = indices_of(global);
  if (read == "yes") return from_files(slice + ".{n:02}", indices);
  if (type == "timeslice")
    global.warn("SourceType", "without ReadSource = yes, TimeSlice is a point source, as in tmLQCD");
  if (indices != range_of(0, 11))
    global.warn("Indices", "Indices has no counterpart; the job solves for all components");
  if (global.flag("SplittedPropagator", true)) {
    global.warn("SplittedPropagator", "the job writes one file for a propagator, as with SplittedPropagator = no");
  }
  return {point_source(draft), stem + slice, 1};
}

void add_propagators(Draft& draft, Json& tasks) {
  const Sources sources = sources_of(draft);
  std::map<std::string, int> uses;
  for (Section* block : draft.input.blocks("Operator")) {
    const std::optional<std::string> op = dirac_operator(draft, *block);
    if (!op) continue;
    const bool doublet = draft.nodes[*op].contains("mubar");
    if (block->has("ExtraMasses")) {
      block->value("ExtraMasses", "");
      block->refuse("ExtraMasses", "ExtraMasses has no counterpart; give each mass an Operator of its own");
    }
    if (!block->flag("WritePropagator", true))
      block->warn("WritePropagator", "the job writes each propagator that it computes");
    const bool single = block->choice("PropagatorPrecision", "64", {"32", "64"}) == "32";
    const std::string solver = operator_solver(draft, *block, *op, sources.norm);
    Json task = {{"type", "propagator"},   {"operator", *op},        {"solver", solver},
                 {"source", sources.node}, {"convention", "tmlqcd"}, {"precision", single ? "single" : "double"}};
    if (doublet) {
      task["convention"] = "trefoil";
      block->warn("", "a doublet's file has Trefoil's convention: no factor 2 kappa, phases or rotation of flavours");
    }
    if (!sources.family.is_null()) task["for"] = {{"n", sources.family}};

    const std::string ending = doublet ? ".hinverted" : ".inverted";
    const int use = ++uses[ending];
    const std::string stem = use == 1 ? sources.stem : text("{}.op{}", sources.stem, use);
    if (use > 1) block->warn("", text("an earlier Operator has the same file, so this one writes {}{}", stem, ending));
    task["path"] = stem + ending;
    tasks.push_back(task);
    if (doublet || !block->flag("AddDownPropagator", false)) continue;
    Json down = draft.nodes[*op];
    down["mu"] = -down["mu"].get<double>();
    task.update({{"operator", draft.share(*op + "_down", down)}, {"path", text("{}.down{}", stem, ending)}});
    block->warn("AddDownPropagator", "the down propagator gets a file of its own, which ends in .down.inverted");
    tasks.push_back(task);
  }
}

/// invert and offline_measurement read the same input, and only the first writes propagators.
bool wants_propagators(Draft& draft, const Json& tasks) {
  const std::vector<Section*> operators = draft.input.blocks("Operator");
  if (operators.empty()) return false;
  const Words keys{"SourceType", "ReadSource", "Indices", "SourceLocation", "PropagatorFilename"};
  if (tasks.empty() || std::ranges::any_of(keys, [&](const std::string& key) { return draft.global.has(key); }))
    return true;
  leave_out_unused_operators(draft);
  operators.front()->warn("", "the job writes no propagator, as with offline_measurement; state SourceType to get one");
  return false;
}

Json configuration_numbers(Section& global) {
  constexpr int most = 100000;
  const int first = global.integer("InitialStoreCounter", 0);
  const int count = global.integer("Measurements", 1, 1, most);
  const int step = std::max(1, global.integer("NSave", 9, 0, count == 1 ? largest_count : largest_count / count));
  Json numbers = range_of(first, first + (count - 1) * step);
  numbers["step"] = step;
  return numbers;
}

}  // namespace

Json configurations_job(Draft& draft) {
  const std::string path = draft.global.name("GaugeConfigInputFile", "conf") + ".{conf:04}";
  draft.nodes["U"] = {{"type", "gauge_file"}, {"path", path}, {"lattice", draft.lattice}};
  Json tasks = Json::array();
  for (Section* block : draft.input.blocks("Measurement")) {
    Json task = measurement_task(draft, *block);
    if (task.contains("seed")) task["seed_from"] = "U";
    if (!task.is_null()) tasks.push_back(task);
  }
  const std::vector<Section*> monomials = draft.input.blocks("Monomial");
  for (Section* block : monomials) {
    block->warn("", "without an Integrator, the job computes this monomial's action and force on each configuration");
  }
  for (const std::string& term : force_terms(draft, monomials)) {
    tasks.push_back({{"type", "force"}, {"gauge", "U"}, {"term", term}, {"seed", draft.seed}});
  }
  if (wants_propagators(draft, tasks)) {
    add_propagators(draft, tasks);
  } else if (tasks.empty()) {
    draft.global.refuse("", "the input has no Integrator, Operator, Monomial or Measurement that gives a task");
  }
  return {{"version", 1},
          {"for", {{"conf", configuration_numbers(draft.global)}}},
          {"output", "results/{conf:04}.json"},
          {"nodes", draft.nodes},
          {"tasks", tasks}};
}

}  // namespace trefoil::cli::tmlqcd
