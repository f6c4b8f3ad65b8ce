#include "trefoil/gauge/spectral_interval.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {

SpectralInterval::SpectralInterval(const Config& config)
    : config_(config), ends_{config.get<double>("interval/0"), config.get<double>("interval/1")} {
  constexpr double widest = 1e12;
  constexpr double narrowest = 1.1;
  if (ends_[1] < narrowest * ends_[0] || ends_[1] > widest * ends_[0]) {
    config.fail("interval", text("expected [lowest, highest] with a ratio from {} to {:g}", narrowest, widest));
  }
}

void SpectralInterval::watch(const OperatorPtr& op, double scale) {
  // The lower edge is dense, so a Ritz value is only about as good as its residual.
  constexpr double roughest = 1e-4;
  const double tolerance = std::min(roughest, ends_[0] / ends_[1] / 5);
  const auto bound = [&](const std::string& end, const Json& usual) {
    if (!config_.has(end)) config_.settle(end, usual);
    const auto search = config_.node<Eigensolver>(end);
    if (search->end().value_or(end) != end) {
      config_.fail(end, text(R"(this eigensolver seeks the other end; give it "end": "{}")", end));
    }
    return search->bind(op, Role::verified);
  };
  watched_.push_back(
      {bound("lowest",
             {{"type", "lanczos"}, {"count", 1}, {"tolerance", tolerance}, {"precision", "single"}, {"chebyshev", 60}}),
       bound("highest", {{"type", "lanczos"}, {"count", 1}, {"end", "highest"}, {"tolerance", roughest}}), scale});
}

void SpectralInterval::check(Json& report) const {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = 0;
  for (const Watched& one : watched_) {
    lowest = std::min(lowest, one.scale * find(*one.lowest).front().value.real());
    highest = std::max(highest, one.scale * find(*one.highest).back().value.real());
  }
  const bool inside = ends_[0] <= lowest && highest <= ends_[1];
  report = {{"lowest", lowest}, {"highest", highest}, {"inside", inside}};
  if (inside) return;
  config_.context().log().warn(text("{}: the spectrum [{:.4g}, {:.4g}] leaves the interval [{}, {}]; widen it",
                                    config_.path("interval"), lowest, highest, ends_[0], ends_[1]));
}

std::size_t SpectralInterval::workspace() const {
  std::size_t most = 0;
  for (const Watched& one : watched_) most = std::max({most, one.lowest->workspace(), one.highest->workspace()});
  return most;
}

std::vector<Eigenpair> SpectralInterval::find(BoundEigensolver& search) const {
  Spectrum spectrum = search.solve();
  if (!spectrum.failure.empty()) throw NotConverged(text("the spectrum of {}: {}", config_.path(), spectrum.failure));
  return std::move(spectrum.pairs);
}

}  // namespace trefoil
