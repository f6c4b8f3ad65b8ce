// What tells the configurations of a campaign apart, and the random numbers that follow them.
#pragma once

#include <string>

#include "trefoil/core/campaign.hpp"
#include "trefoil/core/log.hpp"
#include "trefoil/core/registry.hpp"

namespace trefoil::cli {

/// The variable of the loop that counts configurations: of those that change where the links come from, the one with
/// the most values. It is empty if none does, and the last variable if the job has no links.
std::string counter_of(const Campaign& campaign, const Registry& registry);

/// Gives `seed_from` to each node that draws and states neither that key nor `seed`.
Job with_own_draws(Job job, const Registry& registry);

/// Warns of each stated seed that gives different links the same random numbers.
void warn_of_constant_seeds(const Campaign& campaign, const Registry& registry, Log& log);

/// Warns if members of a family expand to the same random source or task. `job` is an expansion of the campaign.
void warn_of_equal_draws(const Campaign& campaign, const Job& job, const Registry& registry, Log& log);

}  // namespace trefoil::cli
