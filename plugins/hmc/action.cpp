#include "action.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil::hmc {
namespace {

bool names_node(const Config& config, std::string_view key) { return config.has(key) && config.of(key).has("type"); }

/// The node that states a term's operator: its approximation, or else the term itself.
Config operator_user(const Config& term) { return names_node(term, "approximation") ? term.of("approximation") : term; }

/// A node's keys in alphabetical order, with those of the nodes that it names, and without any that only say how to
/// compute it.
nlohmann::json physical_keys(const Config& config) {
  constexpr std::array<std::string_view, 7> technical{"gauge",  "solver",  "force_tolerance", "action_tolerance",
                                                      "lowest", "highest", "link_reals"};
  nlohmann::json keys;
  for (const auto& [key, value] : config.json().items()) {
    if ((key == "operator" || key == "approximation") && names_node(config, key)) {
      keys[key] = physical_keys(config.of(key));
    } else if (std::ranges::count(technical, key) == 0) {
      keys[key] = value.is_number() ? Json(value.get<double>()) : value;
    }
  }
  return keys;
}

}  // namespace

Action::Action(const Config& config, std::shared_ptr<const GaugeField> gauge)
    : gauge_(std::move(gauge)), kernels_(config.context().service<DynamicsKernels>()) {
  std::vector<const ForceTerm*> all;
  for (int level = 0; config.has(text("levels/{}", level)); ++level) {
    for (int n = 0; config.has(text("levels/{}/terms/{}", level, n)); ++n) {
      const std::string key = text("levels/{}/terms/{}", level, n);
      const Json written = config.json()["levels"][level]["terms"][n];
      const auto node = force_term(config, key, *gauge_);
      if (std::ranges::count(all, node.get()) > 0) {
        config.fail(key, "this term is listed twice; for two copies of it, define two nodes");
      }
      all.push_back(node.get());
      terms_.push_back({written.is_string() ? written.get<std::string>() : key, config.of(key), node, level});
    }
  }
  for (const ForceTerm* term : all) term->check_among(all);
  warn_of_unequal_operators();
}

void Action::warn_of_unequal_operators() const {
  for (const char* key : {"kappa", "csw"}) {
    std::map<Json, std::string> places;  // by value
    for (const Term& term : terms_) {
      const Config user = operator_user(term.config);
      if (!names_node(user, "operator")) continue;
      if (const Config op = user.of("operator"); op.has(key)) places.emplace(op.json()[key], op.path(key));
    }
    if (places.size() < 2) continue;
    std::vector<std::string> values;
    values.reserve(places.size());
    for (const auto& [value, place] : places) values.push_back(text("{} is {}", place, value.dump()));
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
  for (const Term& term : terms_) texts.push_back(physical_keys(term.config).dump());
  std::ranges::sort(texts);
  return texts;
}

Json Action::splitting(int level) const {
  Json entries = Json::object();
  for (const Term& term : terms_) {
    if (term.level != level) continue;
    Json& entry = entries[term.name] = Json::object();
    for (const Config& node : {term.config, operator_user(term.config)}) {
      for (const char* key : {"rho", "rho_denominator", "poles", "interval", "degree"}) {
        if (node.has(key)) entry[key] = node.json()[key];
      }
    }
  }
  return entries;
}

std::size_t Action::workspace() const {
  std::size_t most = 0;
  for (const Term& term : terms_) most = std::max(most, term.node->workspace(*gauge_));
  return gauge_->links().space().bytes() + most;
}

}  // namespace trefoil::hmc
