// An archive with the links, the last entry of the history, and what adaptive solvers have learnt. Random numbers
// follow from the trajectory's number, and all else from the links.
#pragma once

#include <map>

#include "trefoil/core/config.hpp"
#include "trefoil/file/archive.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil::hmc {

/// By JSON path.
using AdaptiveNodes = std::map<std::string, std::shared_ptr<Adaptive>>;

inline constexpr const char* checkpoint_kind = "HMC checkpoint";

/// What a job must share with a checkpoint to go on from it, beside the lattice.
struct ChainKeys {
  std::uint64_t seed;
  int first_trajectory;
  std::vector<std::string> terms;  ///< Action::definition. Only their Distribution counts.
};

/// Every call but the constructor is collective.
class Checkpoint {
 public:
  Checkpoint(Context& context, std::string path, std::shared_ptr<GaugeField> gauge, ChainKeys keys,
             AdaptiveNodes adaptive);

  const std::string& path() const { return path_; }
  bool exists() const;

  /// Throws an InputError unless the file belongs to a chain of this lattice and these keys. It reads no field. The
  /// state has the key `last`, and may have `chain`.
  Json read_state() const;

  /// `last` is null before the first trajectory.
  void save(const std::string& chain, const Json& last) const;

  /// Gives the file a second name, which outlasts the next `save`.
  void keep_as(const std::string& name) const;

  /// Sets the links and the adaptive nodes, and returns `last`.
  Json restore() const;

  /// Those of writers that were killed. No other run may be using the checkpoint.
  void remove_partial_files() const;

 private:
  bool restore_with_solvers(const Json& saved) const;

  Context& context_;
  std::shared_ptr<const Archives> archives_;
  std::string path_;
  std::shared_ptr<GaugeField> gauge_;
  ChainKeys keys_;
  AdaptiveNodes adaptive_;
};

}  // namespace trefoil::hmc
