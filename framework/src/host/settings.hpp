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
  bool overwrite_momenta = false;
};

/// Fills in the defaults of `host`. Throws an InputError.
Layout settle_layout(Json& keys);

/// Throws an InputError unless a JSON pointer leads into one of the keys that make the layout.
void require_layout_key(const std::string& pointer);

/// Throws an InputError unless all ranks have the same `host`, apart from its paths.
void require_same_host(Communicator& communicator, Json keys);

struct Settings {
  /// Throws an InputError. The faults of the job itself are left for its Graph to find.
  Settings(const std::string& job_text, const int* communicator);

  Expansion expansion;  ///< Its job is without `host`, and with `tasks`.
  Json keys;            ///< `host`, with its defaults.
  ContextOptions options;
  Layout layout;
};

}  // namespace trefoil::host
