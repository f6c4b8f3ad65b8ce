#include "distribution.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/format.hpp"
#include "trefoil/core/json_text.hpp"

namespace trefoil::hmc {
namespace {

/// With one spelling for each number, also for those that the keys `c1` and `boundary` may give by name.
Json normal_form(Json value, const std::string& key = "") {
  static const std::map<std::pair<std::string, std::string>, double> named{{{"c1", "wilson"}, 0},
                                                                           {{"c1", "symanzik"}, -1.0 / 12},
                                                                           {{"c1", "iwasaki"}, -0.331},
                                                                           {{"boundary", "periodic"}, 0},
                                                                           {{"boundary", "antiperiodic"}, 1}};
  if (value.is_number()) return value.get<double>() + 0.0;  // turns -0 into 0
  if (value.is_string()) {
    const auto found = named.find({key, value.get<std::string>()});
    return found == named.end() ? value : Json(found->second);
  }
  if (!value.is_structured()) return value;
  for (const auto& part : value.items()) part.value() = normal_form(part.value(), value.is_array() ? key : part.key());
  return value;
}

/// To 14 digits, so that the rounding of a sum does not count.
double rounded(double number) {
  if (!std::isfinite(number)) throw InputError("the couplings of the gauge action are too large");
  return parse_json(text("{:.13e}", number + 0.0));
}

std::string words_of(const Json& value) {
  if (value.is_number()) return text("{}", value.get<double>());
  if (value.is_string()) return value;
  if (value.is_null()) return "absent";
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, part] : value.items()) {
    if (key != "type") parts.push_back((value.is_object() ? key + ": " : "") + words_of(part));
  }
  if (value.is_array()) return text("[{}]", join(parts, ", "));
  return text("{}({})", words_of(value.value("type", Json(""))), join(parts, ", "));
}

/// `links` is null for the chain's own.
Json on_links(Json factor, const Json& links) {
  if (!links.is_null()) factor["gauge"] = links;
  return factor;
}

/// The weight that an approximation gives, or with `exact` the one that it stands for.
Json rational_factor(const Json& approximation, bool exact) {
  Json factor = {{"type", "rational"}, {"operator", approximation.at("operator")}};
  if (exact) return factor;
  for (const auto& [key, value] : approximation.items()) {
    if (key != "type" || value != "zolotarev") factor[key == "type" ? "approximation" : key] = value;
  }
  return factor;
}

std::string type_of(const Json& node) { return words_of(node.value("type", Json())); }

/// A phrase for each key in which two nodes, or the nodes within them, differ.
std::vector<std::string> changed_keys(const Json& before, const Json& now) {
  if (type_of(before) != type_of(now)) return {text("`type` was {}, and is now {}", type_of(before), type_of(now))};
  if (type_of(now) == "rational" && before.contains("interval") != now.contains("interval")) {
    return {text("the job {} a rational_correction", now.contains("interval") ? "lacks" : "adds")};
  }
  std::vector<std::string> phrases;
  Json all = before;
  all.update(now);
  for (const auto& entry : all.items()) {
    const Json old_value = before.value(entry.key(), Json());
    const Json new_value = now.value(entry.key(), Json());
    if (old_value.is_object() && new_value.is_object()) {
      std::ranges::move(changed_keys(old_value, new_value), std::back_inserter(phrases));
    } else if (old_value != new_value) {
      phrases.push_back(text("`{}` of {} was {}, and is now {}", entry.key(),
                             now.contains("interval") ? "an approximation without a rational_correction" : type_of(now),
                             words_of(old_value), words_of(new_value)));
    }
  }
  return phrases;
}

}  // namespace

Distribution::Distribution(const std::vector<std::string>& terms) try {
  struct Couplings {
    double beta = 0;
    double beta_c1 = 0;
    double beta_cg = 0;  ///< With cg - 1.
  };
  std::map<std::string, Couplings> loops;  // by the definition of their links
  for (const std::string& source : terms) {
    const Json term = normal_form(parse_json(source));
    const std::string type = term.at("type");
    const Json links = term.value("gauge", Json());
    if (term.contains("open")) powers_[Json{{"type", "open_boundary"}}.dump()] = 1;
    const auto determinant = [&](const char* op, const char* shift) {
      const Json matrix = term.value(op, term.at("operator"));
      return on_links({{"type", "determinant"}, {"operator", matrix}, {"rho", term.value(shift, Json(0.0))}}, links);
    };
    const auto rational = [&](bool exact) { return on_links(rational_factor(term.at("approximation"), exact), links); };
    if (type == "gauge_action") {
      auto& [beta, beta_c1, beta_cg] = loops[links.dump()];
      beta_cg += term.at("beta").get<double>() * (term.value("cg", 1.0) - 1);
      beta += term.at("beta").get<double>();
      beta_c1 += term.at("beta").get<double>() * term.at("c1").get<double>();
    } else if (type == "determinant" || type == "determinant_ratio") {
      multiply(determinant("operator", "rho"), 1);
      if (type == "determinant_ratio") multiply(determinant("operator_denominator", "rho_denominator"), -1);
    } else if (type == "rational") {
      if (!term.contains("poles") || term.at("poles").at(0) == 0) multiply(rational(false), 1);
    } else if (type == "rational_correction") {
      multiply(rational(false), -1);
      multiply(rational(true), 1);
    } else {
      multiply(term, 1);
    }
  }
  for (const auto& [links, couplings] : loops) {
    const auto [beta, beta_c1, beta_cg] = couplings;
    if (beta == 0 && beta_c1 == 0) continue;
    const double c1 = rounded(beta == 0 ? beta_c1 : beta_c1 / beta);
    Json factor{{"type", "gauge_action"}, {"beta", rounded(beta)}, {"c1", c1}};
    if (beta_cg != 0) factor["cg"] = rounded(1 + beta_cg / beta);
    multiply(on_links(factor, Json::parse(links)), 1);
  }
} catch (const Json::exception& error) {
  throw InputError("a term of the action is unreadable: " + json_reason(error));
}

void Distribution::multiply(const Json& factor, int power) {
  const std::string key = factor.dump();
  powers_[key] += power;
  if (powers_[key] == 0) powers_.erase(key);
}

std::string Distribution::description() const {
  std::vector<std::string> factors;
  factors.reserve(powers_.size());
  for (const auto& [factor, power] : powers_) {
    factors.push_back(words_of(Json::parse(factor)) + (power == 1 ? "" : text("^{}", power)));
  }
  return factors.empty() ? "none" : join(factors, ", ");
}

std::vector<Json> Distribution::beyond(const Distribution& other) const {
  std::map<std::string, int> excess = powers_;
  for (const auto& [factor, power] : other.powers_) excess[factor] -= power;
  std::vector<Json> factors;
  for (const auto& [factor, power] : excess) {
    if (power > 0) factors.push_back(Json::parse(factor));
  }
  return factors;
}

std::string Distribution::uncancelled_shifts() const {
  std::vector<std::string> shifts;
  for (const auto& [source, power] : powers_) {
    const Json factor = Json::parse(source);
    if (type_of(factor) != "determinant") continue;
    shifts.push_back(text("`{}` {}", power > 0 ? "rho" : "rho_denominator", words_of(factor.at("rho"))));
  }
  return join(shifts, " and ");
}

std::vector<std::string> Distribution::changes_since(const Distribution& earlier) const {
  std::vector<std::string> phrases;
  const auto say = [&](const std::string& phrase) {
    if (std::ranges::count(phrases, phrase) == 0) phrases.push_back(phrase);
  };
  std::vector<Json> gained = beyond(earlier);
  for (const Json& lost : earlier.beyond(*this)) {
    // A changed denominator is lost in its new form, and gained in its old one.
    const bool is_new = !earlier.powers_.contains(lost.dump());
    const auto is_old = [&](const Json& factor) { return !powers_.contains(factor.dump()); };
    const auto distance = [&](const Json& factor) {
      return std::tuple(type_of(factor) != type_of(lost), is_old(factor) != is_new, changed_keys(lost, factor).size());
    };
    const auto nearest = std::ranges::min_element(gained, {}, distance);
    if (nearest == gained.end() || type_of(*nearest) != type_of(lost)) {
      say(text("the job lacks a {} term", type_of(lost)));
      continue;
    }
    if (type_of(lost) == "determinant" && lost.at("operator") == nearest->at("operator") &&
        lost.value("gauge", Json()) == nearest->value("gauge", Json())) {
      say(text("its Hasenbusch terms left {} uncancelled, and now leave {}", earlier.uncancelled_shifts(),
               uncancelled_shifts()));
    } else {
      std::ranges::for_each(is_new && is_old(*nearest) ? changed_keys(*nearest, lost) : changed_keys(lost, *nearest),
                            say);
    }
    gained.erase(nearest);
  }
  for (const Json& factor : gained) say(text("the job adds a {} term", type_of(factor)));
  return phrases;
}

Json share_of(const Json& definition) {
  Json share = Json::object();
  for (const Json& part : {definition, definition.value("approximation", Json())}) {
    for (const char* key : {"rho", "rho_denominator", "poles", "interval", "degree"}) {
      if (part.contains(key)) share[key] = part[key];
    }
  }
  return share;
}

}  // namespace trefoil::hmc
