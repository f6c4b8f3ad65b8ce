#include "moves.hpp"

#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/slater/for_each.hpp"

namespace trefoil::slater {
namespace {

TREFOIL_ANYWHERE double square(const Position& r) { return r[0] * r[0] + r[1] * r[1] + r[2] * r[2]; }

/// tau v. Near a node v diverges, and the step is limited to sqrt(2 tau).
TREFOIL_ANYWHERE Position drift_step(const Move& move, std::size_t walker) {
  if (!move.rule.drift) return {};
  const double* gradient = move.gradients + 6 * walker;
  const Position v{gradient[0], gradient[2], gradient[4]};
  const double tau = move.rule.time_step;
  const double limited = 2 * tau / (1 + sqrt(1 + 2 * tau * square(v)));
  return {limited * v[0], limited * v[1], limited * v[2]};
}

struct Propose {
  Move move;

  TREFOIL_ANYWHERE void operator()(std::size_t walker, Team /*team*/) const {
    const std::uint64_t site = move.first_walker + walker;
    const auto xy = gaussian_pair(move.stream, site, 3 * move.electron);
    const auto z = gaussian_pair(move.stream, site, 3 * move.electron + 1);
    const Position chi{M_SQRT2 * xy[0], M_SQRT2 * xy[1], M_SQRT2 * z[0]};
    move.draws[walker] = {chi, uniform_pair(move.stream, site, 3 * move.electron + 2)[0]};

    const Position r = move.positions[walker * move.electrons + move.electron];
    const Position step = drift_step(move, walker);
    for (int d = 0; d < 3; ++d) move.trials[walker][d] = r[d] + step[d] + sqrt(move.rule.time_step) * chi[d];
  }
};

struct Decide {
  Move move;

  TREFOIL_ANYWHERE void operator()(std::size_t walker, Team /*team*/) const {
    Position& r = move.positions[walker * move.electrons + move.electron];
    const Position trial = move.trials[walker];
    const double spread = square(move.draws[walker].chi);
    const double re = move.ratios[2 * walker];
    const double im = move.ratios[2 * walker + 1];

    double odds = move.rule.fixed_node && re < 0 ? 0 : re * re + im * im;
    if (move.rule.drift) {
      Position back = drift_step(move, walker);
      for (int d = 0; d < 3; ++d) back[d] += trial[d] - r[d];
      odds *= exp((spread - square(back) / move.rule.time_step) / 2);
    }
    // A ratio that is not a number is handed on as accepted, for the engine to report.
    const bool accepted = !(move.draws[walker].threshold > odds);
    if (accepted) r = trial;
    move.accepted[walker] = accepted ? 1 : 0;

    Tally& tally = move.tallies[walker];
    tally.accepted += accepted ? 1 : 0;
    tally.proposed_spread += spread;
    tally.accepted_spread += fmin(odds, 1.0) * spread;
  }
};

class PortableMoves final : public MoveKernels {
 public:
  explicit PortableMoves(Context& context) : backend_(context.backend()) {}

  void propose(const Move& move) const override { for_each(*backend_, move.walkers, 1, Propose{move}); }
  void decide(const Move& move) const override { for_each(*backend_, move.walkers, 1, Decide{move}); }

 private:
  std::shared_ptr<Backend> backend_;
};

TREFOIL_SERVICE(MoveKernels::service, PortableMoves);

}  // namespace
}  // namespace trefoil::slater
