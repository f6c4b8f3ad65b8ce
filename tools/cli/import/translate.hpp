// From an input file of tmLQCD to a job. docs/import.md has the rules.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/core/json.hpp"

namespace trefoil::cli::tmlqcd {

struct Translation {
  Json job;
  std::vector<std::string> warnings;  ///< They name all that the job leaves out or changes.
};

/// Throws an InputError with the line of each fault, and of all that the job could not leave out without computing
/// something else.
Translation translate(std::string_view source);

}  // namespace trefoil::cli::tmlqcd
