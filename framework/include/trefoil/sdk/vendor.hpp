// The only place where CUDA and HIP differ.
#pragma once

#include <stdexcept>
#include <string>

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
/// TREFOIL_VENDOR(Malloc) is hipMalloc or cudaMalloc.
#define TREFOIL_VENDOR(name) hip##name
#define TREFOIL_KERNEL_ARGUMENT const
// HIP's second bound counts the waves of a SIMD unit. Two leave a thread 256 registers, as many as NVIDIA's have.
#define TREFOIL_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, 2)
#else
#include <cuda_runtime.h>
#define TREFOIL_VENDOR(name) cuda##name
#define TREFOIL_KERNEL_ARGUMENT const __grid_constant__
#define TREFOIL_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#endif

namespace trefoil::sdk::vendor {

using Status = TREFOIL_VENDOR(Error_t);
using Stream = TREFOIL_VENDOR(Stream_t);
using Event = TREFOIL_VENDOR(Event_t);

#if defined(__HIPCC__)
inline constexpr const char* backend_name = "hip";
using DeviceProperties = hipDeviceProp_t;

/// The groups of 32 threads that run in step.
inline constexpr int groups_per_wave = 2;

inline Status allocate_pinned(void** block, std::size_t bytes) { return hipHostMalloc(block, bytes); }
inline Status release_pinned(void* block) { return hipHostFree(block); }
inline std::string architecture(const DeviceProperties& device) { return device.gcnArchName; }

/// The value of the thread `distance` further on, within groups of 32 threads: a wave holds one or two such groups.
template <class T>
__device__ __forceinline__ T shift_down(T value, int distance) {
  return __shfl_down(value, distance, 32);
}

/// A value that all threads of a wave share. What follows from it takes scalar registers, and no branch diverges on it.
__device__ __forceinline__ unsigned uniform(unsigned value) { return __builtin_amdgcn_readfirstlane(value); }

/// For data that is read once, and so should not push other data out of the caches.
__device__ __forceinline__ int load_once(const int* address) { return __builtin_nontemporal_load(address); }
__device__ __forceinline__ int4 load_once(const int4* address) {
  const int* words = &address->x;
  return make_int4(load_once(words), load_once(words + 1), load_once(words + 2), load_once(words + 3));
}

/// Asks for the 128 bytes at this address to be brought into the last-level cache. HIP has no such call.
__device__ __forceinline__ void prefetch(const void* /*address*/) {}

/// The value of the thread whose number differs from this one's in the bits of `distance`, within the same groups.
template <class T>
__device__ __forceinline__ T swap_with(T value, unsigned distance) {
  return __shfl_xor(value, distance, 32);
}

/// Makes the compiler forget what it has derived from these words, and so not keep that in registers.
__device__ __forceinline__ void obscure(int4& words) {
  int plain[] = {words.x, words.y, words.z, words.w};
  asm volatile("" : "+v"(plain[0]), "+v"(plain[1]), "+v"(plain[2]), "+v"(plain[3]));
  words = make_int4(plain[0], plain[1], plain[2], plain[3]);
}

/// The first call of a kernel that `launch` starts. HIP starts no kernel early, so there it has nothing to wait for.
__device__ __forceinline__ void await_earlier_kernels() {}

/// Queues a kernel. With `early`, a card that can do so starts it while the kernel before it is still ending, which
/// hides most of the microseconds that a launch takes.
template <auto Kernel, class... Arguments>
Status launch(dim3 grid, dim3 block, Stream stream, bool /*early*/, const Arguments&... arguments) {
  hipLaunchKernelGGL(Kernel, grid, block, 0, stream, arguments...);
  return hipGetLastError();
}
#else
inline constexpr const char* backend_name = "cuda";
using DeviceProperties = cudaDeviceProp;

inline constexpr int groups_per_wave = 1;

inline Status allocate_pinned(void** block, std::size_t bytes) { return cudaMallocHost(block, bytes); }
inline Status release_pinned(void* block) { return cudaFreeHost(block); }
inline std::string architecture(const DeviceProperties& device) {
  return "sm_" + std::to_string(10 * device.major + device.minor);
}

template <class T>
__device__ __forceinline__ T shift_down(T value, int distance) {
  return __shfl_down_sync(~0U, value, distance, 32);
}

__device__ __forceinline__ unsigned uniform(unsigned value) { return value; }

template <class T>
__device__ __forceinline__ T load_once(const T* address) {
  return __ldcs(address);
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

template <class T>
__device__ __forceinline__ T swap_with(T value, unsigned distance) {
  return __shfl_xor_sync(~0U, value, distance, 32);
}

__device__ __forceinline__ void obscure(int4& words) {
  asm volatile("" : "+r"(words.x), "+r"(words.y), "+r"(words.z), "+r"(words.w));
}

__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <auto Kernel, class... Arguments>
Status launch(dim3 grid, dim3 block, Stream stream, bool early, const Arguments&... arguments) {
  static const bool waits = [] {  // Code for an older card may run on a newer one, and does not wait.
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, Kernel) == cudaSuccess && attributes.ptxVersion >= 90;
  }();
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, 0, stream, &attribute, early && waits ? 1U : 0U};
  return cudaLaunchKernelEx(&config, Kernel, arguments...);
}
#endif

/// Throws std::runtime_error unless the status is success. `action` reads like "launching a kernel".
inline void check(Status status, const char* action) {
  if (status != TREFOIL_VENDOR(Success)) {
    static_cast<void>(TREFOIL_VENDOR(GetLastError)());  // or the next launch would report it again
    throw std::runtime_error(std::string(backend_name) + ": " + action + ": " + TREFOIL_VENDOR(GetErrorString)(status));
  }
}

/// Judges the answer to a query of a queue or an event. Throws like `check` if a kernel has failed.
inline bool has_ended(Status status) {
  if (status != TREFOIL_VENDOR(ErrorNotReady)) {
    check(status, "running kernels");
    return true;
  }
  static_cast<void>(TREFOIL_VENDOR(GetLastError)());  // HIP counts that as an error of the next launch.
  return false;
}

struct CardSizes {
  int multiprocessors;
  int cache_bytes;  ///< Of its last level.
};

/// Of the card that is in use at the first call. They tune launches, and never change a result.
inline CardSizes card_sizes() {
  static const CardSizes sizes = [] {
    int device = 0;
    DeviceProperties properties{};
    check(TREFOIL_VENDOR(GetDevice)(&device), "asking for the device");
    check(TREFOIL_VENDOR(GetDeviceProperties)(&properties, device), "asking for the device's size");
    return CardSizes{properties.multiProcessorCount, properties.l2CacheSize};
  }();
  return sizes;
}

}  // namespace trefoil::sdk::vendor
