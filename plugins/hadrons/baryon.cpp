#include "baryon.hpp"

#include <algorithm>

#include "spin.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::hadrons {

/// The part G_{beta gamma} G'^*_{beta' gamma'} P_{alpha' alpha} of a correlator, with primes at the source.
struct Baryon::Interpolators {
  std::array<std::string, 3> flavours;  ///< Of the quarks with the spins beta, gamma and alpha.
  SpinMatrix at_sink, at_source, projector;
};

std::array<std::string, 3> flavours_of(const std::string& baryon) {
  if (baryon == "proton") return {"up", "down", "up"};
  if (baryon == "neutron") return {"down", "up", "down"};
  if (baryon == "delta") return {"up", "up", "up"};
  return {"strange", "strange", "strange"};
}

Quarks baryon_quarks(const Config& config, const std::vector<std::string>& baryons) {
  std::map<std::string, std::shared_ptr<const QuarkSmearing>> keys;
  for (const std::string& baryon : baryons) {
    for (const std::string& key : flavours_of(baryon)) {
      if (!config.has(key)) config.fail(key, text("the {} needs this key; name a quark_propagator", baryon));
      keys[key] = smearing_at(config, "sink_smearing");
    }
  }
  Quarks quarks(config, keys);
  if (quarks.structure().noise) config.fail(keys.begin()->first, "a baryon needs a point or a wall, and not noise");
  const auto is_twisted = [&](const auto& entry) { return twist_of(*quarks[entry.first].node->dirac()) != 0; };
  if (!config.has("basis") && std::ranges::any_of(keys, is_twisted)) {
    config.context().log().warn(config.path("basis") +
                                R"(: these quarks have a twisted mass, and in the default basis the baryons mix )"
                                R"(parities; write "physical", or "twisted" to confirm the default)");
  }
  return quarks;
}

Baryon::Baryon(const Quarks& quarks, const std::string& name, std::optional<int> polarisation)
    : quarks_(quarks), flavours_(flavours_of(name)) {
  const std::array<std::string, 3> flavours = flavours_;
  std::ranges::sort(flavours_);
  for (const std::string& flavour : flavours) {
    std::ranges::transform(theta_, quarks[flavour].node->theta(), theta_.begin(), std::plus());
  }

  const SpinMatrix one = unit_matrix(spins);
  const SpinMatrix c = gamma(time_direction) * gamma(1);
  const SpinMatrix polarised = polarisation ? Complex(0, 1) * gamma5() * gamma(*polarisation) : one;
  for (const SpinMatrix& half : {0.5 * polarised, 0.5 * gamma(time_direction) * polarised}) {
    if (flavours[0] != flavours[1]) {
      add_contractions({flavours, c * gamma5(), c * gamma5(), half});
      continue;
    }
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        const SpinMatrix three_halves = i == j ? (2.0 / 3) * one : (-1.0 / 3) * gamma(j) * gamma(i);
        add_contractions({flavours, c * gamma(i), c * gamma(j), half * three_halves});
      }
    }
  }
  std::erase_if(terms_, [](const auto& term) { return std::abs(term.second) < 1e-12; });  // They have cancelled.
}

void Baryon::add_contractions(const Interpolators& pair) {
  for (int n = 0; n < spins * spins * spins; ++n) {
    const auto [beta, beta_primed, alpha_primed, unused] = coordinate_at(n, {spins, spins, spins, 1});
    const std::array sink{beta, pair.at_sink[beta].column, pair.projector[alpha_primed].column};
    const std::array source{beta_primed, pair.at_source[beta_primed].column, alpha_primed};
    std::array partner{0, 1, 2};
    do {
      Complex weight =
          pair.at_sink[beta].value * std::conj(pair.at_source[beta_primed].value) * pair.projector[alpha_primed].value;
      std::array<std::pair<std::string_view, SpinPair>, 3> lines;
      for (int q = 0; q < 3; ++q) {
        const SpinMatrix& rotation = quarks_[pair.flavours[q]].rotation;  // It is diagonal.
        const SpinPair ends{sink[q], source[partner[q]]};
        lines[q] = {pair.flavours[q], ends};
        weight *=
            pair.flavours[q] == pair.flavours[partner[q]] ? rotation[ends.sink].value * rotation[ends.source].value : 0;
      }
      std::ranges::sort(lines);
      terms_[{lines[0].second, lines[1].second, lines[2].second}] += weight;
    } while (std::ranges::next_permutation(partner).found);
  }
}

/// The places all hold one flavour, so the other two are of the same flavours for each.
void Baryon::open(Fields f, const std::vector<int>& places, const ContractionKernels& kernels) const {
  const auto first_other = [](int place) { return place == 0 ? 1 : 0; };
  const auto second_other = [](int place) { return place == 2 ? 1 : 2; };
  std::vector<DiquarkTerm> diquark;
  for (const int place : places) {
    for (const auto& [ends, weight] : terms_) {
      diquark.push_back({ends[place], ends[first_other(place)], ends[second_other(place)], weight});
    }
  }
  const Fields a = quarks_[flavours_[first_other(places[0])]].at_sink->current();
  const Fields b = quarks_[flavours_[second_other(places[0])]].at_sink->current();
  kernels.diquarks(f, a, b, diquark);
}

void Baryon::open_last_line(Fields f, const ContractionKernels& kernels) const { open(f, {2}, kernels); }

void Baryon::derivative(Fields f, const std::string& flavour, const ContractionKernels& kernels) const {
  std::vector<int> places{0, 1, 2};
  std::erase_if(places, [&](int place) { return flavours_[place] != flavour; });
  open(f, places, kernels);
}

}  // namespace trefoil::hadrons
