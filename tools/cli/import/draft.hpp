// The job while it is being made, and the parts of the translation. All fallbacks of keys are tmLQCD's defaults.
#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "input_file.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil::cli::tmlqcd {

/// The links are the node "U".
struct Draft {
  explicit Draft(InputFile& file);

  /// Adds a node, and returns its name: `stem`, with a number if that is taken.
  std::string add(const std::string& stem, const Json& node);

  /// The name of an equal node, which is added if there is none.
  std::string share(const std::string& stem, const Json& node);

  InputFile& input;
  Section& global;
  std::array<int, 4> lattice{};
  Json boundary;
  int seed;
  Json nodes = {{"U", nullptr}};
};

/// To 15 digits, so that 0.0026 / 0.26 is 0.01.
double tidy(double number);

// operators.cpp

/// The terms of a Dirac operator that a block has keys for.
struct Quark {
  bool twisted = false;
  bool clover = false;
  bool doublet = false;
};

/// The name of the operator. The keys of a ratio's denominator have the suffix "2".
std::string dirac_operator(Draft& draft, Section& block, Quark quark, const std::string& suffix = "");

/// That of an Operator block. Refuses one without a counterpart.
std::optional<std::string> dirac_operator(Draft& draft, Section& block);

// solvers.cpp

/// A solver without a tolerance. The keys of a heatbath have the prefix "HB_".
Json solver_of(Draft& draft, Section& block, const std::string& op, const std::string& prefix = "");

/// For all shifts of a rational monomial.
Json multi_shift_solver_of(Section& block);

/// The mean norm of noise with so many components per site, on one of so many equal parts of the lattice.
double noise_norm(const Draft& draft, int components, int parts);

/// The name of an Operator block's solver, with a tolerance that sources of this norm can reach.
std::string operator_solver(Draft& draft, Section& block, const std::string& op, double source_norm);

/// The relative tolerance for a monomial's squared precision, on fields with so many components per site.
double term_tolerance(Draft& draft, Section& block, const std::string& key, double fallback, int components);

// monomials.cpp

/// The names of the terms of these monomials, in their order. That of a refused one is empty.
Words force_terms(Draft& draft, const std::vector<Section*>& monomials);

// measurements.cpp

/// Null if it is left out.
Json measurement_task(Draft& draft, Section& block);

/// For a job without propagators, in which only CORRELATORS needs an Operator block.
void leave_out_unused_operators(Draft& draft);

// chain.cpp and configurations.cpp

/// The job of hmc_tm.
Json chain_job(Draft& draft, Section& integrator);

/// The job of the programs that loop over configurations.
Json configurations_job(Draft& draft);

// unread_keys.cpp

/// Names each key that no other part has read.
void name_unread_keys(Section& section);

}  // namespace trefoil::cli::tmlqcd
