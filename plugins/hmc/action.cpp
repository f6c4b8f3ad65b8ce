#include "action.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "distribution.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::hmc {
namespace {

/// A term's own definition leaves out its links. If they are derived, they are part of the action.
Json definition_with_links(const Config& config, const std::string& key, const GaugeField& gauge) {
  Json definition = definition_of(config, key);
  const GaugeField* served = field_served(*config.node<ForceTerm>(key), gauge);
  if (const auto* derived = dynamic_cast<const DerivedGaugeField*>(served)) definition["gauge"] = derived->definition();
  for (const auto& named : gauge_nodes_of(config.of(key))) {
    const auto* derived = dynamic_cast<const DerivedGaugeField*>(named.get());
    if (derived != nullptr && derived != served) definition["other links"].push_back(derived->definition());
  }
  if (gauge.open()) definition["open"] = true;
  return definition;
}

}  // namespace

Action::Action(const Config& config, std::shared_ptr<const GaugeField> gauge)
    : gauge_(std::move(gauge)), kernels_(config.context().service<DynamicsKernels>()) {
  std::vector<const ForceTerm*> all;
  std::optional<bool> open;
  for (int level = 0; config.has(text("levels/{}", level)); ++level) {
    for (int n = 0; config.has(text("levels/{}/terms/{}", level, n)); ++n) {
      const std::string key = text("levels/{}/terms/{}", level, n);
      const Json written = config.json().at("levels").at(level).at("terms").at(n);
      const auto node = config.node<ForceTerm>(key);
      if (std::ranges::count(all, node.get()) > 0) {
        config.fail(key, "this term is listed twice; for two copies of it, define two nodes");
      }
      const GaugeField* served = field_served(*node, *gauge_);
      if (served != nullptr && open.value_or(served->open()) != served->open()) {
        config.fail(key, "one term of the action has open boundaries, and another has none; give them the same links");
      }
      if (served != nullptr) open = served->open();
      all.push_back(node.get());
      terms_.push_back({written.is_string() ? written.get<std::string>() : key, key, config.of(key),
                        force_term(config, key, *gauge_), level, definition_with_links(config, key, *gauge_),
                        underlying_parameters(config, key), dynamic_cast<const Approximate*>(node.get())});
    }
  }
  for (const ForceTerm* term : all) term->check_among(all);
  warn_of_unequal_operators();
}

void Action::warn_of_unequal_operators() const {
  for (const auto& [key, parameter] : {std::pair{"kappa", &DiracParameters::kappa}, {"csw", &DiracParameters::csw}}) {
    std::map<double, std::string> places;  // by value
    for (const Term& term : terms_) {
      if (const auto value = term.dirac.*parameter) places.emplace(*value, text("{}/{}", term.dirac.path, key));
    }
    if (places.size() < 2) continue;
    std::vector<std::string> values;
    values.reserve(places.size());
    for (const auto& [value, place] : places) values.push_back(text("{} is {}", place, value));
    terms_.front().config.context().log().warn(
        text("the operators of one action differ in {}: {}; make them equal unless that is meant", key,
             join(values, " and ")));
  }
}

template <class Work>
void Action::charge(Term& term, const Work& work) {
  Backend& backend = gauge_->links().backend();
  const ProfileRange range(backend, term.config.path());
  const std::int64_t iterations = term.node->iterations();
  term.account.seconds += seconds_on(backend, work);
  term.account.iterations += term.node->iterations() - iterations;
}

void Action::refresh(std::uint64_t seed, const std::string& purpose, int trajectory) {
  for (Term& term : terms_) {
    term.account = {};
    const RandomStream stream(seed, purpose + term.name, trajectory);
    charge(term, [&] { term.account.start = term.node->refresh(*gauge_, stream); });
  }
}

double Action::change() {
  double sum = 0;
  for (Term& term : terms_) {
    charge(term, [&] { term.account.change = term.node->action(*gauge_) - term.account.start; });
    sum += term.account.change;
  }
  return sum;
}

void Action::add_force(const Field& momenta, int level, double weight) {
  for (Term& term : terms_) {
    if (term.level != level || !term.node->has_force()) continue;
    charge(term, [&] {
      const Field force(momenta.space());
      set_zero(force);
      term.node->add_force(force, *gauge_, 1);
      axpby(weight, force, 1.0, momenta);
      const LinkNorms norms = force_norms(*kernels_, force);
      ++term.account.forces;
      term.account.sum_of_squares += norms.root_mean_square * norms.root_mean_square;
      term.account.largest_force = std::max(term.account.largest_force, norms.largest);
    });
  }
}

Json Action::account() const {
  Json entries = Json::object();
  for (const Term& term : terms_) {
    const Account& account = term.account;
    Json& entry = entries[term.name];
    entry = {{"delta_s", account.change}, {"iterations", account.iterations}, {"seconds", account.seconds}};
    if (account.forces == 0) continue;
    entry["forces"] = account.forces;
    entry["force_rms"] = std::sqrt(account.sum_of_squares / account.forces);
    entry["force_max"] = account.largest_force;
  }
  return entries;
}

Json Action::spectra() const {
  Json entries = Json::object();
  for (const Term& term : terms_) {
    Json spectrum;
    term.node->check_spectrum(spectrum);
    if (!spectrum.is_null()) entries[term.name] = spectrum;
  }
  return entries;
}

std::vector<std::string> Action::definition() const {
  std::vector<std::string> texts;
  texts.reserve(terms_.size());
  for (const Term& term : terms_) texts.push_back(nlohmann::json(term.definition).dump());
  std::ranges::sort(texts);
  return texts;
}

Json Action::splitting(int level) const {
  Json entries = Json::object();
  for (const Term& term : terms_) {
    if (term.level != level) continue;
    entries[term.name] = share_of(term.definition);
    if (term.approximate != nullptr) entries[term.name].update(term.approximate->accuracy());
  }
  return entries;
}

std::vector<std::vector<std::string>> Action::keys() const {
  std::vector<std::vector<std::string>> levels(terms_.back().level + 1);
  for (const Term& term : terms_) levels[term.level].push_back(term.key);
  return levels;
}

std::size_t Action::workspace() const {
  std::size_t most = 0;
  for (const Term& term : terms_) most = std::max(most, term.node->workspace(*gauge_));
  return gauge_->links().space().bytes() + most;
}

}  // namespace trefoil::hmc
