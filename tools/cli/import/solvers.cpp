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
  const int count = block.integer("MGNumberOfLevels", block.kind() == "DDalphaAMG" ? 3 : 2, 2, 4) - 1;
  const std::vector<int> vectors = block.integers("MGNumberOfVectors", 4, 96);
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
    if (stated(vectors)) keys["vectors"] = vectors[level];
  }
  return levels;
}

/// As in tmLQCD, all solves share one set of vectors.
std::string multigrid_for(Draft& draft, const std::string& op) {
  for (const auto& [name, node] : draft.nodes.items()) {
    if (node.is_object() && node["type"] == "multigrid") return name;
  }
  Json node = {{"type", "multigrid"}, {"operator", op}};
  for (Section& block : draft.input.sections()) {
    const Words keys{"MGNumberOfLevels", "MGNumberOfVectors", "MGBlockSizesX", "MGBlockX"};
    if (std::ranges::none_of(keys, [&](const std::string& key) { return block.has(key); })) continue;
    if (block.kind() == "DDalphaAMG") node["levels"] = multigrid_levels(block, "MGBlock");
    if (block.kind() == "ExternalInverter") node["levels"] = multigrid_levels(block, "MGBlockSizes");
  }
  return draft.add("mg", node);
}

double residual_of(Section& block, const std::string& key, double fallback) {
  return std::sqrt(block.number(key, fallback, 1e-100, 0.9));
}

/// tmLQCD stops on the iterated residual, which falls without end. The true one stalls near the rounding of double.
double attainable(Section& block, const std::string& key, double tolerance) {
  constexpr double least = 1e-13;
  if (tidy(tolerance) >= least) return tidy(tolerance);
  block.warn(key, text("{0} asks for a relative residual below {1}, which rounding may not allow; the job has {1}", key,
                       least));
  return least;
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

std::string operator_solver(Draft& draft, Section& block, const std::string& op) {
  Json solver = solver_of(draft, block, op);
  if (block.flag("UseEvenOdd", true)) solver = {{"type", "even_odd"}, {"solver", solver}};
  const double residual = residual_of(block, "SolverPrecision", 1e-15);
  const bool relative = draft.global.flag("UseRelativePrecision", false);
  if (block.flag("SolverRelativePrecision", relative) != relative) {
    block.warn("SolverRelativePrecision", "UseRelativePrecision overrules SolverRelativePrecision, as in tmLQCD");
  }
  if (relative) {
    solver["tolerance"] = attainable(block, "SolverPrecision", residual);
  } else {
    solver["absolute_tolerance"] = tidy(residual);
  }
  return draft.share("solver", solver);
}

double term_tolerance(Draft& draft, Section& block, const std::string& key, double fallback, int components) {
  const double residual = residual_of(block, key, fallback);
  if (draft.global.flag("UseRelativePrecision", false)) return attainable(block, key, residual);
  draft.global.warn("UseRelativePrecision",
                    "without UseRelativePrecision = yes, the monomials' precisions are absolute; the job divides them "
                    "by the mean norm of a heatbath's noise");
  double noise = components / 2.0;  // A pseudofermion lives on half of the sites.
  for (const int sites : draft.lattice) noise *= sites;
  return attainable(block, key, residual / std::sqrt(noise));
}

}  // namespace trefoil::cli::tmlqcd
