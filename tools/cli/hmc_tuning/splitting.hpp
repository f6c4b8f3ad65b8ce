// Other ways to split the same action into terms. The schemas say which keys do that; see core/key_roles.hpp.
#pragma once

#include "../tuning.hpp"
#include "error_model.hpp"
#include "trefoil/core/config.hpp"

namespace trefoil::cli::hmc_tuning {

struct Term {
  std::string name;  ///< Of its node, or a label if it is inline.
  bool named;
  Json node;        ///< As a job has it.
  std::string key;  ///< In the task; empty once the term has changed.

  /// The terms of a ladder differ only in their solvers and ranges, and the ranges abut. Empty if the term is fixed.
  std::string ladder = {};
  /// From light to heavy: the two shifts, of which a determinant's second is infinite; or -(last + 1) and -first of the
  /// poles.
  double lower = 0, upper = 0;
  bool has_poles = false;
};

using Terms = std::vector<Term>;

/// Level after level.
Terms terms_of(const Tuning& tuning, const Config& task, const TunableChain& chain);

/// Sets the nodes of a job that had the terms `before`.
void write_nodes(Json& job, const Terms& before, const Terms& terms);

/// As in "ratio2 (rho 0.006, rho_denominator 0.04)".
std::string label_of(const Term& term, const Registry& registry);

struct Resplit {
  Terms terms;
  std::vector<int> origins;  ///< The former term whose place each takes.
  Survey guess;              ///< Interpolated along the ladder.
};

/// Each moves one boundary between two terms, joins two terms, or cuts one in two.
std::vector<Resplit> resplits(const Tuning& tuning, const Terms& terms, const Survey& survey);

}  // namespace trefoil::cli::hmc_tuning
