// The job of hmc_tm. Its files have other names than tmLQCD's, so both can run in one folder.
#include <algorithm>
#include <cmath>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

constexpr int most_timescales = 10;

Json starting_links(Draft& draft) {
  Section& global = draft.global;
  const std::string start = global.choice("StartCondition", "cold", {"cold", "hot", "restart", "continue"});
  if (start == "cold" || start == "hot") {
    return {{"type", "gauge_start"}, {"lattice", draft.lattice}, {"start", start}, {"seed", draft.seed}};
  }
  const std::string path = global.name("GaugeConfigInputFile", "conf");
  if (global.is("InitialStoreCounter", "readin")) {
    global.warn("InitialStoreCounter",
                text("the job does not read nstore_counter, and starts from {} at trajectory 1; set /nodes/U/path and "
                     "/tasks/0/first_trajectory to go on from elsewhere",
                     path));
  }
  return {{"type", "gauge_file"}, {"path", path}, {"lattice", draft.lattice}};
}

/// tmLQCD counts them from the start of its whole chain, so the input of a continued one often still states them.
int unconditional_trajectories(Draft& draft) {
  const bool continued = draft.nodes["U"]["type"] == "gauge_file" && draft.global.is("InitialStoreCounter", "readin");
  if (!continued) return draft.global.integer("ThermalisationSweeps", 0);
  draft.global.leave_out("ThermalisationSweeps", "the job continues a chain, so each trajectory has a Metropolis step");
  return 0;
}

Json level_of(Section& integrator, int scale) {
  static const std::map<std::string, std::string> schemes{{"leapfrog", "leapfrog"},
                                                          {"2mn", "omelyan2"},
                                                          {"2mnposition", "omelyan2"},
                                                          {"omf4", "omelyan4"},
                                                          {"2mnfg", "force_gradient"}};
  const std::string type_key = text("Type{}", scale);
  const std::string steps_key = text("IntegrationSteps{}", scale);
  const std::string lambda_key = text("Lambda{}", scale);
  const std::string type = integrator.choice(type_key, "2mn", {"leapfrog", "2mn", "2mnposition", "omf4", "2mnfg"});
  if (!integrator.has(steps_key)) integrator.refuse("", text("the Integrator lacks {}", steps_key));
  Json level = {{"integrator", schemes.at(type)}, {"steps", integrator.integer(steps_key, 1, 1, 100000)}};
  if (type == "leapfrog" || type == "omf4") return level;

  const double lambda = integrator.number(lambda_key, 0.1938, 0.001, 0.499);
  if (type != "2mnfg") level["lambda"] = lambda;
  if (type == "2mnposition") {
    integrator.warn(type_key, "2MNPOSITION has no counterpart; the job uses the velocity form, 2MN");
  } else if (type == "2mnfg" && std::abs(lambda - 1.0 / 6) > 1e-5) {
    integrator.warn(lambda_key,
                    text("2MNFG is of fourth order only with lambda 1/6; the job has that, and not {}", lambda));
  }
  return level;
}

/// Outermost first, while tmLQCD's timescale 0 is the innermost.
Json levels_of(Draft& draft, Section& integrator) {
  if (!integrator.has("NumberOfTimescales")) integrator.refuse("", "the Integrator lacks NumberOfTimescales");
  const int count = integrator.integer("NumberOfTimescales", 0, 1, most_timescales);
  const auto scale_of = [](Section* monomial) { return monomial->integer("Timescale", 1); };
  std::vector<Section*> monomials;
  for (Section* monomial : draft.input.blocks("Monomial")) {
    if (scale_of(monomial) < count) {
      monomials.push_back(monomial);
    } else if (monomial->type() == "CLOVERDET" || monomial->flag("AddTrLog", false)) {
      monomial->refuse_whole(
          "its Timescale is not below NumberOfTimescales, and tmLQCD then keeps only its trace-log; lower the "
          "Timescale, or remove the block");
    } else {
      monomial->leave_out_whole("tmLQCD too ignores a monomial whose Timescale is not below NumberOfTimescales");
    }
  }
  const Words names = force_terms(draft, monomials);
  Json levels;
  for (int scale = count - 1; scale >= 0; --scale) {
    Json level = level_of(integrator, scale);
    for (std::size_t n = 0; n < names.size(); ++n) {
      if (scale_of(monomials[n]) == scale) level["terms"].push_back(names[n]);
    }
    if (!level.contains("terms"))
      integrator.refuse("NumberOfTimescales", text("no monomial has Timescale = {}", scale));
    levels.push_back(level);
  }
  for (int scale = 0; scale < most_timescales; ++scale) {
    for (const char* stem : {"Type", "IntegrationSteps", "Lambda"}) {
      integrator.leave_out(text("{}{}", stem, scale), "the integrator makes no use of it");
    }
  }
  return levels;
}

/// That of the monomial which asks most often, or 0 for never.
int spectrum_interval(Draft& draft) {
  int interval = 0;
  for (Section* monomial : draft.input.blocks("Monomial")) {
    const int own = monomial->integer("ComputeEVFreq", 0);
    if (own > 0 && (interval == 0 || own < interval)) interval = own;
  }
  return interval;
}

Json measurements_of(Draft& draft, int save_every) {
  Json measurements = Json::array();
  if (save_every > 0) {
    const bool single = draft.global.choice("GaugeConfigWritePrecision", "64", {"32", "64"}) == "32";
    const Json task = {
        {"type", "save_gauge"}, {"gauge", "U"}, {"path", "chain"}, {"precision", single ? "single" : "double"}};
    measurements.push_back({{"every", save_every}, {"task", task}});
  }
  for (Section* block : draft.input.blocks("Measurement")) {
    const Json task = measurement_task(draft, *block);
    if (!task.is_null()) measurements.push_back({{"every", block->integer("Frequency", 10, 1)}, {"task", task}});
  }
  leave_out_unused_operators(draft);
  return measurements;
}

}  // namespace

Json chain_job(Draft& draft, Section& integrator) {
  Section& global = draft.global;
  draft.nodes["U"] = starting_links(draft);
  const int save_every = global.integer("NSave", 9);
  Json task = {{"type", "hmc"},
               {"gauge", "U"},
               {"seed", draft.seed},
               {"trajectories", global.integer("Measurements", 1, 1)},
               {"always_accept_first", unconditional_trajectories(draft)},
               {"length", integrator.number("Tau", 1, 1e-9)},
               {"levels", levels_of(draft, integrator)},
               {"spectrum_every", spectrum_interval(draft)},
               {"checkpoint", "chain.ildg"}};
  if (!global.flag("WriteCheckpoints", true)) task["checkpoint_every"] = save_every > 0 ? save_every : largest_count;
  if (global.flag("ReversibilityCheck", false)) {
    task["reversibility_every"] = global.integer("ReversibilityCheckIntervall", 100, 1);
  }
  task["measurements"] = measurements_of(draft, save_every);
  global.leave_out("InitialStoreCounter", "saved fields are named chain.TRAJECTORY");
  return {{"version", 1}, {"nodes", draft.nodes}, {"tasks", Json::array({task})}};
}

}  // namespace trefoil::cli::tmlqcd
