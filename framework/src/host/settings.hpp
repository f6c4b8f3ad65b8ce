// What a job's key `host` states.
#pragma once

#include "trefoil/core/campaign.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/service/host_arrays.hpp"

namespace trefoil::host {

struct Layout {
  ArrayOrder order;
  FermionMap::Spin spin = FermionMap::same_spin;
  bool mass_normalisation = false;
  bool spread_boundary = false;
};

struct Settings {
  /// Throws an InputError. The faults of the job itself are left for its Graph to find.
  Settings(const std::string& job_text, const int* communicator);

  Expansion expansion;  ///< Its job is without `host`, and with `tasks`.
  Json keys;            ///< `host`, with its defaults.
  ContextOptions options;
  Layout layout;
};

}  // namespace trefoil::host
