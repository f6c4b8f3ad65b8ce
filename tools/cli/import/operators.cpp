// tmLQCD states each twisted mass times 2 kappa. A block takes no value from the keys outside it.
#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

void warn_of_default(Section& block, const std::string& key, double fallback) {
  if (block.has(key)) return;
  block.warn("",
             text("this block states no {}, so it has tmLQCD's default {}, whatever stands outside it", key, fallback));
}

double twisted_mass(Draft& draft, Section& block, const std::string& key, double kappa) {
  // Reading a copy leaves the global key to be named as unused.
  if (Section(draft.global).number(key, 0) != 0) warn_of_default(block, key, 0);
  return tidy(block.number(key, 0) / (2 * kappa));
}

}  // namespace

std::string dirac_operator(Draft& draft, Section& block, Quark quark, const std::string& suffix) {
  constexpr double default_kappa = 0.125;
  constexpr double default_csw = -1;
  warn_of_default(block, "kappa" + suffix, default_kappa);
  const double kappa = block.number("kappa" + suffix, default_kappa, 1e-6, 1000);
  Json node = {{"type", quark.doublet ? "twisted_clover_doublet" : "twisted_clover"}, {"gauge", "U"}, {"kappa", kappa}};
  if (quark.doublet) {
    node["mubar"] = twisted_mass(draft, block, "2KappaMuBar", kappa);
    node["epsbar"] = twisted_mass(draft, block, "2KappaEpsBar", kappa);
  } else {
    node["mu"] = quark.twisted ? twisted_mass(draft, block, "2KappaMu" + suffix, kappa) : 0.0;
  }
  if (quark.clover) warn_of_default(block, "CSW", default_csw);
  node["csw"] = quark.clover ? block.number("CSW", default_csw) : 0.0;
  node["boundary"] = draft.boundary;
  if (!draft.global.has("ThetaT"))
    draft.global.warn("", "ThetaT is absent, so quarks are periodic in time, as in tmLQCD");
  return draft.share(quark.doublet ? "D" : "M", node);
}

std::optional<std::string> dirac_operator(Draft& draft, Section& block) {
  static const std::map<std::string, Quark> quarks{{"WILSON", {}},
                                                   {"TMWILSON", {.twisted = true}},
                                                   {"CLOVER", {.twisted = true, .clover = true}},
                                                   {"DBTMWILSON", {.doublet = true}},
                                                   {"DBCLOVER", {.clover = true, .doublet = true}}};
  if (quarks.contains(block.type())) return dirac_operator(draft, block, quarks.at(block.type()));
  block.refuse_whole(
      text("the operator {} has no counterpart; Trefoil has WILSON, TMWILSON, CLOVER, DBTMWILSON and DBCLOVER",
           excerpt(block.type())));
  return std::nullopt;
}

}  // namespace trefoil::cli::tmlqcd
