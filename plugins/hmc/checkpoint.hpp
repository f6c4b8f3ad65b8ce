// An archive with the links, the last entry of the history, and what adaptive solvers have learnt. Random numbers
// follow from the trajectory's number, and all else from the links.
#pragma once

#include <map>

#include "trefoil/archive.hpp"
#include "trefoil/config.hpp"
#include "trefoil/gauge_field.hpp"

namespace trefoil::hmc {

/// By JSON path.
using AdaptiveNodes = std::map<std::string, std::shared_ptr<Adaptive>>;

/// Every call but the constructor is collective.
class Checkpoint {
 public:
  /// `terms` is Action::definition.
  Checkpoint(Context& context, std::string path, std::shared_ptr<GaugeField> gauge, std::uint64_t seed,
             std::vector<std::string> terms, AdaptiveNodes adaptive);

  const std::string& path() const { return path_; }
  bool exists() const;

  /// Throws an InputError unless the file belongs to a chain of this lattice, seed and action. It reads no field.
  void require_same_chain() const { read_state(); }

  /// `last` is null before the first trajectory.
  void save(const Json& last) const;

  /// Sets the links and the adaptive nodes, and returns `last`.
  Json restore() const;

  /// Those of writers that were killed. No other run may be using the checkpoint.
  void remove_partial_files() const;

 private:
  Json read_state() const;
  bool restore_with_solvers(const Json& saved) const;

  Context& context_;
  std::shared_ptr<const Archives> archives_;
  std::string path_;
  std::shared_ptr<GaugeField> gauge_;
  std::uint64_t seed_;
  std::vector<std::string> terms_;
  AdaptiveNodes adaptive_;
};

}  // namespace trefoil::hmc
