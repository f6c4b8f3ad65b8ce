#include "gpu_awareness.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "mpi_support.hpp"

namespace trefoil::mpi {
namespace {

std::optional<bool> switch_named(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::optional(std::string_view(value) == "1") : std::nullopt;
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
  if (const std::optional<bool> stated = switch_named("TREFOIL_GPU_AWARE_MPI")) return *stated;
  const bool cuda = backend == "cuda";
  // A site's modules may set such a variable for all, also for those who bring another MPI.
  if (library_is("CRAY MPICH")) return switch_named("MPICH_GPU_SUPPORT_ENABLED").value_or(false);
  if (library_is("MVAPICH2")) return switch_named(cuda ? "MV2_USE_CUDA" : "MV2_USE_ROCM").value_or(false);
  return cuda ? affirms("MPIX_Query_cuda_support")
              : affirms("MPIX_Query_rocm_support") || affirms("MPIX_Query_hip_support");
}

}  // namespace trefoil::mpi
