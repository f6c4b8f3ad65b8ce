// Reports as HDF5 files. docs/campaigns.md describes their layout.
#pragma once

#include <string>

#include "trefoil/core/component.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil {

/// A service of the optional plugin `hdf5`, which needs no context. A report has to have the key `campaign`. No call is
/// collective.
class Hdf5Reports : public Component {
 public:
  static constexpr const char* service = "hdf5_reports";

  /// The bytes of the whole file.
  virtual std::string encode(const Json& report) const = 0;

  /// The report again. Without `arrays`, those of the tasks are null. Throws an InputError for any other file.
  virtual Json read(const std::string& path, bool arrays) const = 0;
};

}  // namespace trefoil
