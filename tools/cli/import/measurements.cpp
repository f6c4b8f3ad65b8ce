// The task of each Measurement block. One without a counterpart changes no other result, and so is only left out.
#include <algorithm>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

bool measures_with_first_operator(Draft& draft) {
  const std::vector<Section*> operators = draft.input.blocks("Operator");
  return !operators.empty() && !operators.front()->type().starts_with("DB");
}

Json correlators_task(Draft& draft, Section& block) {
  if (!measures_with_first_operator(draft)) {
    block.leave_out_whole("tmLQCD skips it too, unless the first Operator is of one flavour");
    return nullptr;
  }
  Section& first = *draft.input.blocks("Operator").front();
  const std::optional<std::string> op = dirac_operator(draft, first);
  if (!op) return nullptr;
  int sources = block.integer("NoSamples", 1, 1, 100000);
  if (block.flag("AllTimeSlices", false)) {
    sources = draft.lattice.back();
    block.warn("AllTimeSlices", text("AllTimeSlices has no counterpart; the job draws {} slices at random", sources));
  }
  return {{"type", "pcac"},
          {"operator", *op},
          {"solver", operator_solver(draft, first, *op, noise_norm(draft, 12, draft.lattice.back()))},
          {"sources", sources},
          {"seed", draft.seed}};
}

}  // namespace

Json measurement_task(Draft& draft, Section& block) {
  if (block.type() == "CORRELATORS") return correlators_task(draft, block);
  if (block.type() == "GRADIENTFLOW") {
    return {{"type", "flow"},
            {"gauge", "U"},
            {"until", block.number("MaxFlowTime", 9.99, 1e-6, 10000)},
            {"step", block.number("StepSize", 0.01, 1e-6, 1)}};
  }
  if (block.type() == "POLYAKOVLOOP") {
    return {{"type", "polyakov_loop"},
            {"gauge", "U"},
            {"direction", block.choice("Direction", "0", {"0", "3"}) == "0" ? "t" : "z"}};
  }
  if (block.type() == "PIONNORM" || block.type() == "ORIENTEDPLAQUETTES") {
    block.leave_out_whole("there is no counterpart");
  } else {
    block.refuse_whole(text("unknown measurement {}; {}", excerpt(block.type()),
                            suggest(block.type(), {"CORRELATORS", "GRADIENTFLOW", "POLYAKOVLOOP"})));
  }
  return nullptr;
}

void leave_out_unused_operators(Draft& draft) {
  const auto correlates = [](const Section* block) { return block->type() == "CORRELATORS"; };
  const bool first_is_used =
      measures_with_first_operator(draft) && std::ranges::any_of(draft.input.blocks("Measurement"), correlates);
  const std::vector<Section*> operators = draft.input.blocks("Operator");
  for (std::size_t n = first_is_used ? 1 : 0; n < operators.size(); ++n) {
    operators[n]->leave_out_whole("no measurement uses it");
  }
}

}  // namespace trefoil::cli::tmlqcd
