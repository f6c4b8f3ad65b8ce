#include "translate.hpp"

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

int extent(Section& global, const std::string& key, int fallback) {
  const int sites = global.integer(key, fallback, 2, 16384);
  if (sites % 2 != 0 && global.has(key)) global.refuse(key, text("{} = {} is odd; extents must be even", key, sites));
  return sites;
}

/// QUDA's block can overrule the angles.
void require_one_boundary(Draft& draft) {
  for (Section* block : draft.input.blocks("ExternalInverter")) {
    const std::string rule = block->choice("FermionBC", "theta", {"theta", "apbc", "pbc"});
    if (rule == "theta" || draft.boundary == Json{0, 0, 0, rule == "apbc" ? 1 : 0}) continue;
    block->refuse("FermionBC", text("FermionBC = {} contradicts ThetaX to ThetaT; make them agree", rule));
  }
}

}  // namespace

double tidy(double number) { return Json::parse(text("{:.14e}", number)); }

Draft::Draft(InputFile& file) : input(file), global(file.global()), seed(global.integer("Seed", 123456, 0, INT32_MAX)) {
  const int space = extent(global, "L", 4);
  lattice = {extent(global, "LX", space), extent(global, "LY", space), extent(global, "LZ", space),
             extent(global, "T", 4)};
  for (const char* key : {"ThetaX", "ThetaY", "ThetaZ", "ThetaT"}) boundary.push_back(global.number(key, 0));
}

std::string Draft::add(const std::string& stem, const Json& node) {
  std::string name = stem;
  for (int n = 2; nodes.contains(name); ++n) name = text("{}_{}", stem, n);
  nodes[name] = node;
  return name;
}

std::string Draft::share(const std::string& stem, const Json& node) {
  for (const auto& [name, other] : nodes.items()) {
    if (other == node) return name;
  }
  return add(stem, node);
}

Translation translate(std::string_view source) {
  Remarks remarks;
  InputFile input(source, remarks);
  Draft draft(input);
  require_one_boundary(draft);
  if (draft.global.flag("Bc", false)) {
    draft.global.refuse("Bc", "Bc = yes, the Schroedinger functional, has no counterpart");
  }
  if (draft.global.flag("ComputeReweightingFactor", false)) {
    draft.global.refuse("ComputeReweightingFactor", "ComputeReweightingFactor = yes has no counterpart");
  }

  const std::vector<Section*> integrators = input.blocks("Integrator");
  for (std::size_t n = 1; n < integrators.size(); ++n) {
    integrators[n]->refuse_whole(text("the Integrator of line {} is the first; keep one", integrators.front()->line()));
  }
  Json job = integrators.empty() ? configurations_job(draft) : chain_job(draft, *integrators.front());
  for (Section& section : input.sections()) name_unread_keys(section);
  remarks.require_no_refusal();
  return {std::move(job), remarks.warnings()};
}

}  // namespace trefoil::cli::tmlqcd
