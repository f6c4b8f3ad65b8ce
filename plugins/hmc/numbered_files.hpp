// The files STEM.0002, STEM.0004, ... that a measurement writes along a chain.
#pragma once

#include <string>

#include "trefoil/file/file_uses.hpp"

namespace trefoil::hmc {

/// What a run is about to do.
struct Stretch {
  std::string chain;
  int first;
  int last;
  bool begins_chain;  ///< If so, no earlier run of the chain can have left a field that states no chain.
};

struct NumberedFiles {
  std::string key;  ///< The JSON path of the stem.
  std::string stem;
  int every;

  /// Throws an InputError if the run would write a file that the job uses, or that belongs to another chain. It lists
  /// the folder once, however long the stretch. Not collective.
  void require_free(const Stretch& stretch, const FileUses& uses) const;
};

}  // namespace trefoil::hmc
