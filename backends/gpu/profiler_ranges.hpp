// Nested, named ranges for the vendor's profiler. Without a profiler they cost a few nanoseconds.
#pragma once

#if defined(__HIPCC__)
#include <dlfcn.h>
#elif __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define TREFOIL_HAS_NVTX
#endif

namespace trefoil {

/// Null where the toolkit or the machine lacks the library.
struct ProfilerRanges {
  int (*push)(const char*) = nullptr;
  int (*pop)() = nullptr;
};

inline ProfilerRanges find_profiler_ranges() {
#if defined(__HIPCC__)
  // ROCm's profilers bring roctx with them, so it is not linked.
  for (const char* name : {"librocprofiler-sdk-roctx.so", "libroctx64.so"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      return {reinterpret_cast<int (*)(const char*)>(dlsym(library, "roctxRangePushA")),
              reinterpret_cast<int (*)()>(dlsym(library, "roctxRangePop"))};
    }
  }
  return {};
#elif defined(TREFOIL_HAS_NVTX)
  return {nvtxRangePushA, nvtxRangePop};
#else
  return {};
#endif
}

}  // namespace trefoil
