// Whether the MPI library takes a GPU's memory.
#pragma once

#include <string_view>

namespace trefoil::mpi {

bool is_aware_of(std::string_view backend);

}  // namespace trefoil::mpi
