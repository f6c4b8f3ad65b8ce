// The threads of the host that one rank may use.
#pragma once

#include "trefoil/field/communicator.hpp"

namespace trefoil {

/// Unless the user has chosen, the ranks on a machine share its cores.
int thread_count(const Communicator& communicator);

}  // namespace trefoil
