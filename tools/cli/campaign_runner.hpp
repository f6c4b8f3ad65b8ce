// Going through the configurations of a campaign, one at a time.
#pragma once

#include <functional>

#include "commands.hpp"
#include "trefoil/core/campaign.hpp"
#include "trefoil/core/graph.hpp"

namespace trefoil::cli {

/// The job file with the assignments of --set.
Campaign read_campaign(const Options& options);

/// Gives `work` the job of the first configuration, and words its faults for the user's own file.
void with_first_job(const Campaign& campaign, const std::function<void(const Job&)>& work);

/// Measures the configurations that have no result yet. It goes on after one that has a bad input or does not
/// converge, and at the end throws an error that names all of those. Collective.
void run_campaign(Context& context, const Campaign& campaign, const Options& options);

/// Finds the faults that `run_campaign` would find without field work. `inspect` gets the graph of the first
/// configuration that is still to do and can be built; if all are done, that of the first. Returns the number of
/// those that are done. Collective.
std::size_t check_campaign(Context& context, const Campaign& campaign, const std::function<void(Graph&)>& inspect);

}  // namespace trefoil::cli
