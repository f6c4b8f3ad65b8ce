// The results of a campaign: one file for each configuration, which is there in full or not at all.
#pragma once

#include <string>
#include <vector>

#include "trefoil/core/campaign.hpp"
#include "trefoil/core/registry.hpp"
#include "trefoil/service/hdf5.hpp"

namespace trefoil::cli {

/// The service for a name that ends in .h5, and null for any other. Throws an InputError if it is not installed.
std::shared_ptr<const Hdf5Reports> format_of(const std::string& path, const Registry& registry);

/// No call is collective.
class Results {
 public:
  /// For a campaign with an output. Both have to outlive it.
  Results(const Campaign& campaign, const Registry& registry);

  /// Whether a configuration is done. Throws an InputError if its file is not a result of this very job.
  bool has(const Expansion& expansion) const;

  /// Throws an InputError if any file with a name that the output can give holds the result of another job. That
  /// includes configurations which the loop does not reach now.
  void require_one_job() const;

  Json read(const Expansion& expansion) const;

  /// Adds the key `campaign` to the report. Throws std::system_error.
  void write(const Expansion& expansion, const Json& variables, Json report) const;

 private:
  Json stored(const std::string& path, bool arrays) const;
  void require_same(const Expansion& expansion, const Json& report) const;

  const Campaign& campaign_;
  const Registry& registry_;
  std::shared_ptr<const Hdf5Reports> hdf5_;
};

}  // namespace trefoil::cli
