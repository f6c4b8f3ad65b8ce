// What is drawn of a campaign.
#pragma once

#include <vector>

#include "chart.hpp"
#include "commands.hpp"

namespace trefoil::cli {

/// Whether the file is a job with `let`, `for` or `output`.
bool names_campaign(const std::string& path);

/// From the configurations that are done. The loop's last variable counts them, and each value of the others is an
/// ensemble of its own. Throws an InputError if there are none, or if some belong to another job.
std::vector<Panel> draw_campaign(const std::string& title, const Options& options);

}  // namespace trefoil::cli
