// tmLQCD's precisions are squared norms of the residual, and absolute unless UseRelativePrecision says otherwise.
#include <algorithm>
#include <cmath>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

struct Method {
  std::string type;  ///< Empty if there is no counterpart.
  bool mixed = false;
};

Method method_of(Section& block, const std::string& key) {
  static const std::map<std::string, Method> methods{{"cg", {"cg"}},
                                                     {"cgmms", {"cg"}},
                                                     {"cgmmsnd", {"cg"}},
                                                     {"mixedcg", {"cg", true}},
                                                     {"rgmixedcg", {"cg", true}},
                                                     {"mixedcgmmsnd", {"cg", true}},
                                                     {"bicgstab", {"bicgstab"}},
                                                     {"mixedbicgstab", {"bicgstab", true}},
                                                     {"gcr", {"gcr"}},
                                                     {"gmres", {"fgmres"}},
                                                     {"fgmres", {"fgmres"}},
                                                     {"mr", {"mr"}},
                                                     {"mg", {"multigrid", true}},
                                                     {"ddalphaamg", {"multigrid", true}},
                                                     {"dflgcr", {"multigrid", true}},
                                                     {"dflfgmres", {"multigrid", true}},
                                                     {"bicg", {}},
                                                     {"cgs", {}},
                                                     {"cr", {}},
                                                     {"gmresdr", {}},
                                                     {"increigcg", {}},
                                                     {"mcr", {}},
                                                     {"pcg", {}}};
  Words names;
  for (const auto& entry : methods) names.push_back(entry.first);
  return methods.at(block.choice(key, "cg", names));
}

Method cg_instead(Section& block, const std::string& key) {
  block.warn(key, text("{} = {} has no counterpart here; the job uses cg", key, block.value(key, "")));
  return {"cg"};
}

Json krylov_solver(Section& block, const Method& method, const std::string& prefix) {
  Json solver = {{"type", method.type}};
  const std::string sloppy =
      block.choice(prefix + "UseSloppyPrecision", "no", {"no", "double", "yes", "float", "single", "half"});
  if (sloppy == "half") {
    solver["precision"] = "half";
  } else if (method.mixed || (sloppy != "no" && sloppy != "double")) {
    solver["precision"] = "single";
  }
  solver["max_iterations"] = block.integer(prefix + "MaxSolverIterations", 5000, 1);
  return solver;
}

/// The blocks and vectors that the input states. QUDA lists them by level, and DDalphaAMG has the blocks of the first.
Json multigrid_levels(Section& block, const std::string& block_key) {
  constexpr int most_levels = 4;
  const int stated_levels = block.integer("MGNumberOfLevels", block.kind() == "DDalphaAMG" ? 3 : 2, 2);
  if (stated_levels > most_levels) block.warn("MGNumberOfLevels", "the job has 4 levels, the most that Trefoil takes");
  const int count = std::min(stated_levels, most_levels) - 1;
  const std::vector<int> vectors = block.integers("MGNumberOfVectors", 0, largest_count);
  std::vector<std::vector<int>> sizes;
  for (const char axis : {'X', 'Y', 'Z', 'T'}) sizes.push_back(block.integers(block_key + axis, 0, 32));
  Json levels;
  for (int level = 0; level < count; ++level) {
    Json& keys = levels[level] = Json::object();
    const auto stated = [&](const std::vector<int>& list) { return level < std::ssize(list) && list[level] > 0; };
    if (std::ranges::all_of(sizes, stated)) {
      for (const std::vector<int>& list : sizes) keys["block"].push_back(list[level]);
    } else if (std::ranges::any_of(sizes, stated)) {
      block.warn("", text("level {} lacks the block size of an axis, so Trefoil chooses all four", level));
    }
    if (!stated(vectors)) continue;
    keys["vectors"] = std::clamp(vectors[level], 4, 96);
    if (keys["vectors"] != vectors[level]) {
      block.warn("MGNumberOfVectors",
                 text("Trefoil takes 4 to 96 vectors, so level {} has {}", level, keys["vectors"].dump()));
    }
  }
  return levels;
}

/// As in tmLQCD, all solves share one set of vectors.
std::string multigrid_for(Draft& draft, const std::string& op) {
  for (const auto& [name, node] : draft.nodes.items()) {
    if (node.is_object() && node["type"] == "multigrid") return name;
  }
  Json node = {{"type", "multigrid"}, {"operator", op}};
  const Section* earlier = nullptr;
  for (Section& block : draft.input.sections()) {
    const Words keys{"MGNumberOfLevels", "MGNumberOfVectors", "MGBlockSizesX", "MGBlockX"};
    if (block.kind() != "DDalphaAMG" && block.kind() != "ExternalInverter") continue;
    if (std::ranges::none_of(keys, [&](const std::string& key) { return block.has(key); })) continue;
    node["levels"] = multigrid_levels(block, block.kind() == "DDalphaAMG" ? "MGBlock" : "MGBlockSizes");
    if (earlier != nullptr) {
      block.warn("", text("the multigrid levels of this block replace all those of line {}", earlier->line()));
    }
    earlier = &block;
  }
  return draft.add("mg", node);
}

double residual_of(Section& block, const std::string& key, double fallback) {
  return std::sqrt(block.number(key, fallback, 1e-100, 0.9));
}

/// tmLQCD stops on the iterated residual, which falls without end. The true one stalls near the rounding of double.
/// An absolute tolerance comes with the norm of its source.
double attainable(Section& block, const std::string& key, double tolerance, double norm = 1) {
  constexpr double least = 1e-13;
  if (tidy(tolerance) >= least * norm) return tidy(tolerance);
  block.warn(key, text("{} asks for a relative residual below {}, which rounding may not allow; the job has {:.3g}",
                       key, least, least * norm));
  return tidy(least * norm);
}

}  // namespace

Json solver_of(Draft& draft, Section& block, const std::string& op, const std::string& prefix) {
  const std::string key = prefix + "Solver";
  Method method = method_of(block, key);
  const bool doublet = draft.nodes[op].contains("mubar");
  if (method.type.empty() || (doublet && method.type == "multigrid")) method = cg_instead(block, key);
  Json solver = krylov_solver(block, method, prefix);
  if (method.type == "multigrid") {
    solver.update({{"type", "gcr"}, {"precision", "single"}, {"preconditioner", multigrid_for(draft, op)}});
  } else if (method.type == "gcr" || method.type == "fgmres") {
    solver["restart"] = draft.global.integer("GMRESMParameter", 10, 1, 1000);
  }
  return solver;
}

Json multi_shift_solver_of(Section& block) {
  const Method method = method_of(block, "Solver");
  return krylov_solver(block, method.type == "cg" ? method : cg_instead(block, "Solver"), "");
}

double noise_norm(const Draft& draft, int components, int parts) {
  double square = static_cast<double>(components) / parts;
  for (const int sites : draft.lattice) square *= sites;
  return std::sqrt(square);
}

std::string operator_solver(Draft& draft, Section& block, const std::string& op, double source_norm) {
  Json solver = solver_of(draft, block, op);
  if (block.flag("UseEvenOdd", true)) solver = {{"type", "even_odd"}, {"solver", solver}};
  const double residual = residual_of(block, "SolverPrecision", 1e-15);
  const bool relative = draft.global.flag("UseRelativePrecision", false);
  if (block.flag("SolverRelativePrecision", relative) != relative) {
    block.warn("SolverRelativePrecision", "UseRelativePrecision overrules SolverRelativePrecision, as in tmLQCD");
  }
  solver[relative ? "tolerance" : "absolute_tolerance"] =
      attainable(block, "SolverPrecision", residual, relative ? 1 : source_norm);
  return draft.share("solver", solver);
}

double term_tolerance(Draft& draft, Section& block, const std::string& key, double fallback, int components) {
  const double residual = residual_of(block, key, fallback);
  if (draft.global.flag("UseRelativePrecision", false)) return attainable(block, key, residual);
  draft.global.warn("UseRelativePrecision",
                    "without UseRelativePrecision = yes, the monomials' precisions are absolute; the job divides them "
                    "by the mean norm of a heatbath's noise");
  return attainable(block, key, residual / noise_norm(draft, components, 2));  // It lives on half of the sites.
}

}  // namespace trefoil::cli::tmlqcd
