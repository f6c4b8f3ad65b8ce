// Makes the MPI library pose as another, and logs the files that it opens.
//
//   MOCK_MPI_PLUGIN    the mpi plugin, whose library it passes the calls on to
//   MOCK_MPI_VERSION   what it calls itself
//   MOCK_MPI_HIP       its answer to MPICH's query for HIP
//   MOCK_MPI_LOG       a file that gets a line for each MPI_File_open: the path, and the striping factor or a dash
//
// It has no MPI header. Each handle is a pointer or an int, and travels in a register either way.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>

namespace {

/// The mpi plugin is loaded locally, so RTLD_NEXT does not reach its libraries.
template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(std::getenv("MOCK_MPI_PLUGIN"), RTLD_NOW | RTLD_NOLOAD), name));
}

std::optional<std::string> striping_factor;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are MPI's.
extern "C" {

int MPI_Get_library_version(char* version, int* length) {
  const char* posed = std::getenv("MOCK_MPI_VERSION");
  if (posed == nullptr) return real<int(char*, int*)>("PMPI_Get_library_version")(version, length);
  *length = static_cast<int>(std::strlen(posed));
  std::memcpy(version, posed, *length + 1);
  return 0;
}

int MPIX_Query_hip_support() { return std::getenv("MOCK_MPI_HIP") != nullptr ? 1 : 0; }

int MPI_Info_set(void* info, const char* key, const char* value) {
  if (std::strcmp(key, "striping_factor") == 0) striping_factor = value;
  return real<int(void*, const char*, const char*)>("PMPI_Info_set")(info, key, value);
}

int MPI_File_open(void* ranks, const char* path, int mode, void* info, void* file) {
  if (const char* log = std::getenv("MOCK_MPI_LOG")) {
    std::ofstream(log, std::ios::app) << std::string(path) + ' ' + striping_factor.value_or("-") + '\n';
  }
  striping_factor.reset();
  return real<int(void*, const char*, int, void*, void*)>("PMPI_File_open")(ranks, path, mode, info, file);
}
}
// NOLINTEND(readability-identifier-naming)
