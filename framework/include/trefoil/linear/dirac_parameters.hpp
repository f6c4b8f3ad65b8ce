// The parameters of a Dirac operator that matter outside it: to a host's conventions, to the files of other codes, and
// to the warning about an action whose operators differ.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "trefoil/core/config.hpp"
#include "trefoil/core/types.hpp"

namespace trefoil {

/// A parameter that the operator does not have is absent.
struct DiracParameters {
  std::string path;  ///< Of the Dirac operator's node, for messages.
  std::optional<double> kappa =
      std::nullopt;  ///< The operator is 2 kappa times the one that is normalised by its mass.
  std::optional<double> csw = std::nullopt;
  /// psi(x + L_d) = exp(i pi theta_d) psi(x). Unlike the phase itself, it tells theta = 1 from theta = -1.
  std::optional<std::array<double, dimensions>> theta = std::nullopt;

  std::optional<int> ls = std::nullopt;  ///< The slices of a fifth dimension.
};

/// An ability of a Node that is a Dirac operator, or that is built on one and answers for it.
class Parametrised {
 public:
  virtual DiracParameters dirac_parameters() const = 0;

 protected:
  ~Parametrised() = default;
};

/// The usual answer of a Dirac operator: its own keys `kappa`, `csw`, `ls` and `boundary`, as far as it has them.
DiracParameters stated_parameters(const Config& config);

/// Those of the Dirac operator that a node is or is built on; `config` is the node's. A node that lacks the ability is
/// taken to be built on the node at its key `operator` or `approximation`, and without these to state its parameters.
DiracParameters underlying_parameters(const Node& node, const Config& config);

/// The same for the node at a key.
DiracParameters underlying_parameters(const Config& config, std::string_view key);

/// Those of the operator at a key itself. One that only answers for another, such as M^dagger M, has none.
DiracParameters own_parameters(const Config& config, std::string_view key);

}  // namespace trefoil
