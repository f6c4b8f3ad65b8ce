#include "gpu_awareness.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "mpi_support.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::mpi {
namespace {

bool is_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

bool library_is(std::string_view name) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return std::string_view(version.data()).find(name) != std::string_view::npos;
}

/// The queries of Open MPI and MPICH are extensions, which the library that runs may have though its headers had not.
bool affirms(const char* query) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return function != nullptr && function() == 1;
}

}  // namespace

bool is_aware_of(std::string_view backend) {
  if (const char* variable = std::getenv("TREFOIL_GPU_AWARE_MPI")) {
    const std::string_view stated = variable;
    if (stated == "0" || stated == "1") return stated == "1";
    throw InputError(text(R"(TREFOIL_GPU_AWARE_MPI is "{}"; use 1 or 0, or unset it)", stated));
  }
  const bool cuda = backend == "cuda";
  // A site's modules may set such a variable for all, also for those who bring another MPI.
  if (library_is("CRAY MPICH")) return is_on("MPICH_GPU_SUPPORT_ENABLED");
  if (library_is("MVAPICH2")) return is_on(cuda ? "MV2_USE_CUDA" : "MV2_USE_ROCM");
  return cuda ? affirms("MPIX_Query_cuda_support")
              : affirms("MPIX_Query_rocm_support") || affirms("MPIX_Query_hip_support");
}

}  // namespace trefoil::mpi
