// The force term of each monomial.
#include <algorithm>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

/// Three keys set c1, and each overrules those before it.
double rectangle_weight(Section& block) {
  static const std::map<std::string, double> named{
      {"wilson", 0}, {"tlsym", -0.083333333}, {"iwasaki", -0.331}, {"dbw2", -1.4088}};
  Words keys{"Type", "RectangleCoefficient", "UseRectangleStaples"};
  std::ranges::sort(keys, {}, [&](const std::string& key) { return block.line_of(key); });
  double c1 = 0;
  bool rectangles = false;
  for (const std::string& key : keys) {
    if (key == "RectangleCoefficient") {
      c1 = block.number(key, c1);
    } else if (key == "UseRectangleStaples") {
      rectangles = block.flag(key, rectangles);
      if (!rectangles) c1 = 0;
    } else if (const std::string type = block.choice(key, "user", {"wilson", "tlsym", "iwasaki", "dbw2", "user"});
               type != "user") {
      c1 = named.at(type);
      rectangles = c1 != 0;
    } else if (block.has(key) && !(block.has("RectangleCoefficient") && block.has("UseRectangleStaples"))) {
      block.refuse(key, "Type = user needs the keys RectangleCoefficient and UseRectangleStaples");
    }
  }
  const double weight = rectangles ? c1 : 0;
  if (block.number("RectangleCoefficient", weight) != weight) {
    block.warn("RectangleCoefficient",
               text("Type or UseRectangleStaples overrules RectangleCoefficient; c1 is {}, as in tmLQCD", weight));
  }
  return weight;
}

Json gauge_term(Section& block) {
  if (block.number("Lambda", 0) != 0) block.refuse("Lambda", "Lambda, a gauge action's anisotropy, has no counterpart");
  return {{"type", "gauge_action"}, {"beta", block.number("Beta", 6, 0)}, {"c1", rectangle_weight(block)}};
}

void add_tolerances(Draft& draft, Section& block, Json& term, int components) {
  if (term["type"] == "rational_correction") {
    block.leave_out("ForcePrecision", "a correction has no force");
  } else {
    term["force_tolerance"] = term_tolerance(draft, block, "ForcePrecision", 1e-7, components);
  }
  term["action_tolerance"] = term_tolerance(draft, block, "AcceptancePrecision", 1e-16, components);
}

double hasenbusch_shift(Draft& draft, Section& block, const std::string& key) {
  const double rho = block.number(key, 0);
  if (rho != 0 && !draft.global.flag("UseEvenOdd", true)) {
    block.refuse(key, text("{} has a counterpart only with UseEvenOdd = yes", key));
  }
  return rho;
}

/// A clover ratio has two shifts of one operator, and a twisted-mass ratio has two operators.
Json determinant_term(Draft& draft, Section& block, bool clover, bool ratio) {
  const Quark quark{.twisted = true, .clover = clover};
  const std::string op = dirac_operator(draft, block, quark);
  Json term = {{"type", ratio ? "determinant_ratio" : "determinant"}, {"operator", op}};
  if (clover) term["rho"] = hasenbusch_shift(draft, block, "rho");
  if (ratio && clover) term["rho_denominator"] = hasenbusch_shift(draft, block, "rho2");
  if (ratio && !clover) term["operator_denominator"] = dirac_operator(draft, block, quark, "2");
  term["solver"] = solver_of(draft, block, op);
  if (const int depth = block.integer("CSGHistory", 0, 0, 100); depth > 0) {
    term["solver"] = {{"type", "chronological"}, {"depth", depth}, {"solver", term["solver"]}};
  }
  if (ratio && block.has("HB_Solver")) term["heatbath_solver"] = solver_of(draft, block, op, "HB_");
  add_tolerances(draft, block, term, 12);
  return term;
}

/// tmLQCD repeats an approximation in each of its monomials, and a job names it once.
class Approximations {
 public:
  explicit Approximations(Draft& draft) : draft_(draft) {}

  Json term(Section& block, Quark quark, bool correction) {
    if (!quark.doublet)
      block.leave_out("2KappaMu", "a rational monomial of one flavour has no twisted mass, as in tmLQCD");
    const int degree = block.integer("DegreeOfRational", 12, 1, 40);
    const double lowest = block.number("StildeMin", 0.01, 1e-14);
    const double highest = block.number("StildeMax", 3, 1e-14);
    if (lowest >= highest) block.refuse("StildeMin", "StildeMin must be below StildeMax");
    const Json node = {{"type", "zolotarev"},
                       {"operator", dirac_operator(draft_, block, quark)},
                       {"interval", {lowest, highest}},
                       {"degree", degree}};
    const int first = correction ? degree : block.integer("Cmin", 0, 0, degree - 1);
    const int last = correction ? degree : block.integer("Cmax", 11, first, degree - 1);
    if (!correction && !block.has("Cmax") && (last >= degree || last < first)) {
      block.refuse("", "tmLQCD's default Cmax = 11 does not suit Cmin and DegreeOfRational; state Cmax");
    }
    Approximation& approximation = with_room(node, block, first, last);
    for (int part = first; part <= last; ++part) approximation.parts.insert(part);
    if (quark.clover && !correction && block.flag("AddTrLog", false)) ++approximation.trace_logs;

    Json term = {{"type", correction ? "rational_correction" : "rational"}, {"approximation", approximation.name}};
    if (!correction) term["poles"] = {first, last};
    term["solver"] = multi_shift_solver_of(block);
    add_tolerances(draft_, block, term, quark.doublet ? 24 : 12);
    return term;
  }

  /// A job's terms cover each pole once, and have the trace-log once.
  void require_whole() const {
    for (const Approximation& each : all_) {
      const Json& node = draft_.nodes[each.name];
      int pole = 0;
      while (each.parts.contains(pole)) ++pole;
      if (pole < node["degree"]) {
        each.block->refuse("", text("no monomial with this operator, interval and degree has the pole {}; let their "
                                    "Cmin and Cmax cover all poles",
                                    pole));
      } else if (draft_.nodes[node["operator"].get<std::string>()]["csw"] != 0 && each.trace_logs != 1) {
        each.block->refuse(
            "", text("{} monomials of this approximation have AddTrLog = yes; the determinant needs exactly one",
                     each.trace_logs));
      }
    }
  }

 private:
  struct Approximation {
    std::string name;
    Section* block;
    std::set<int> parts = {};  ///< The poles that have a term. The correction counts as the one after the last.
    int trace_logs = 0;
  };

  /// Poles that are taken belong to a further flavour, which gets a node of its own.
  Approximation& with_room(const Json& node, Section& block, int first, int last) {
    for (Approximation& each : all_) {
      const auto taken = each.parts.lower_bound(first);
      if (draft_.nodes[each.name] == node && (taken == each.parts.end() || *taken > last)) return each;
    }
    return all_.emplace_back(Approximation{draft_.add("R", node), &block});
  }

  Draft& draft_;
  std::vector<Approximation> all_;
};

/// The types are named [ND][CLOVER] and then DET, DETRATIO, RAT or RATCOR. Null if it is refused.
Json monomial_term(Draft& draft, Section& block, Approximations& approximations) {
  std::string_view form = block.type();
  if (form == "GAUGE") return gauge_term(block);
  const auto strip = [&](std::string_view prefix) {
    const bool found = form.starts_with(prefix);
    if (found) form.remove_prefix(prefix.size());
    return found;
  };
  const bool doublet = strip("ND");
  const bool clover = strip("CLOVER");
  if (!doublet && (form == "DET" || form == "DETRATIO")) return determinant_term(draft, block, clover, form != "DET");
  if (form == "RAT" || form == "RATCOR") {
    return approximations.term(block, {.clover = clover, .doublet = doublet}, form != "RAT");
  }
  std::string advice = "Trefoil has GAUGE, [CLOVER]DET[RATIO] and [ND][CLOVER]RAT[COR]";
  if (doublet && (form == "POLY" || form.empty())) {
    advice = text("Trefoil has no polynomial HMC, so use ND{0}RAT and ND{0}RATCOR", clover ? "CLOVER" : "");
  } else if (form.starts_with("POLY")) {
    advice = "Trefoil has no polynomial HMC, so use DET or DETRATIO";
  } else if (form.starts_with("DETRATIO")) {
    advice = "reweighting factors are not imported; for a twisted mass, see the task `reweighting`";
  }
  block.refuse_whole(text("the monomial {} has no counterpart; {}", excerpt(block.type()), advice));
  return nullptr;
}

}  // namespace

Words force_terms(Draft& draft, const std::vector<Section*>& monomials) {
  if (!monomials.empty() && !draft.global.flag("UseEvenOdd", true)) {
    draft.global.warn("UseEvenOdd",
                      "force terms always use even-odd preconditioning, which samples the same distribution");
  }
  Approximations approximations(draft);
  std::vector<Json> terms;
  terms.reserve(monomials.size());
  for (Section* block : monomials) terms.push_back(monomial_term(draft, *block, approximations));
  approximations.require_whole();
  Words names;
  for (std::size_t n = 0; n < terms.size(); ++n) {
    Section& block = *monomials[n];
    names.push_back(terms[n].is_null() ? ""
                                       : draft.add(block.name("Name", boost::to_lower_copy(block.type())), terms[n]));
  }
  return names;
}

}  // namespace trefoil::cli::tmlqcd
