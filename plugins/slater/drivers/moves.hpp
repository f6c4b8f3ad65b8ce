// The Metropolis-Hastings step of one electron in every walker, which runs where the walkers live.
#pragma once

#include <cstdint>

#include "trefoil/field/random.hpp"
#include "trefoil/slater/orbitals.hpp"

namespace trefoil::slater {

/// The proposal is r' = r + tau v(r) + sqrt(tau) chi, with Gaussian chi and v = Re grad ln psi, or v = 0 without drift.
struct MoveRule {
  double time_step;
  bool drift;
  bool fixed_node = false;  ///< Rejects a negative ratio.
};

/// Sums over a walker's moves.
struct Tally {
  double accepted;
  double proposed_spread;  ///< |chi|^2
  double accepted_spread;  ///< |chi|^2 times the probability of acceptance
};

struct Draw {
  Position chi;
  double threshold;  ///< Uniform in (0, 1].
};

/// Pointers lead into the backend's memory, and to one element per walker unless stated.
struct Move {
  MoveRule rule;
  RandomStream stream;
  int first_walker;
  int walkers;
  int electrons;
  int electron;
  Position* positions;  ///< [walker][electron]
  Position* trials;
  Draw* draws;
  const double* ratios;     ///< Complex.
  const double* gradients;  ///< [walker][3], complex: before the move for `propose`, and after it for `decide`.
  std::uint8_t* accepted;
  Tally* tallies;
};

class MoveKernels : public Component {
 public:
  static constexpr const char* service = "slater_moves";

  /// Sets `trials` and `draws`.
  virtual void propose(const Move& move) const = 0;
  /// Sets `accepted`, moves the electron, and adds to `tallies`.
  virtual void decide(const Move& move) const = 0;
};

}  // namespace trefoil::slater
