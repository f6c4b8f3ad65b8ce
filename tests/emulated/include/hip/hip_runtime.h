// The part of HIP that Trefoil uses, for an ordinary C++ compiler. waves.hpp and queues.cpp say how it runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are HIP's.
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static  // One block runs at a time.
#if !defined(__clang__)
#define __builtin_nontemporal_load(address) (*(address))
#endif

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) noexcept
      : x(width), y(height), z(depth) {}
  unsigned x, y, z;
};

template <class T>
struct alignas(2 * sizeof(T)) TwoOf {
  T x, y;
};

template <class T>
struct alignas(4 * sizeof(T)) FourOf {
  T x, y, z, w;
};

using float2 = TwoOf<float>;
using double2 = TwoOf<double>;
using int4 = FourOf<int>;
using uint4 = FourOf<unsigned>;
using float4 = FourOf<float>;

inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

enum hipError_t : int {
  hipSuccess,
  hipErrorMemoryAllocation,
  hipErrorNotReady,
  hipErrorInvalidValue,
  hipErrorInvalidDevice
};
enum hipMemcpyKind : int { hipMemcpyDefault };
inline constexpr unsigned hipStreamNonBlocking = 1;
inline constexpr unsigned hipEventDisableTiming = 2;
inline constexpr int warpSize = 64;

using hipStream_t = struct EmulatedQueue*;
using hipEvent_t = struct EmulatedEvent*;

struct hipDeviceProp_t {
  const char* name;
  const char* gcnArchName;
  int multiProcessorCount;
  int l2CacheSize;
};

struct hipFuncAttributes {};

struct hipPointerAttribute_t {
  const void* devicePointer;
};

#pragma GCC visibility push(default)
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
/// The value that this lane of the caller's wave passes. A lane that takes no part gives all bits set.
std::uint64_t emulated_exchange(std::uint64_t value, int lane);
void emulated_launch(hipStream_t stream, dim3 grid, dim3 block, std::function<void()> thread);
/// Queues work that is no kernel, for a library that runs on the device.
hipError_t emulated_command(hipStream_t stream, std::function<void()> command);

hipError_t hipGetLastError();
const char* hipGetErrorString(hipError_t error);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetPCIBusId(char* address, int length, int device);
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel);

hipError_t hipMalloc(void** block, std::size_t bytes);
hipError_t hipFree(void* block);
hipError_t hipHostMalloc(void** block, std::size_t bytes);
hipError_t hipHostFree(void* block);
hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);
#pragma GCC visibility pop

inline hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, 0); }

/// As on a card, the arguments are copied at once, and take the types of the kernel's parameters.
template <class... Parameters>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t /*shared*/,
                        hipStream_t stream, std::type_identity_t<Parameters>... arguments) {
  constexpr std::size_t most_argument_bytes = 4096;
  static_assert((sizeof(Parameters) + ... + 0) <= most_argument_bytes);
  emulated_launch(stream, grid, block, [=] { kernel(arguments...); });
}

inline int __lane_id() {
  return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

template <class T>
T __shfl(T value, int lane, int width = warpSize) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = emulated_exchange(bits, __lane_id() / width * width + lane % width);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
T __shfl_down(T value, int distance, int width = warpSize) {
  const int lane = __lane_id() % width;
  return __shfl(value, lane + distance < width ? lane + distance : lane, width);
}

template <class T>
T __shfl_xor(T value, unsigned mask, int width = warpSize) {
  return __shfl(value, __lane_id() ^ static_cast<int>(mask), width);
}

#define __builtin_amdgcn_readfirstlane(value) __shfl(value, 0)

inline void __threadfence_system() {}
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline double rsqrt(double x) { return 1 / std::sqrt(x); }
inline float __fdividef(float a, float b) { return a / b; }

inline double __hiloint2double(int high, int low) {
  const std::uint64_t bits = std::uint64_t{static_cast<unsigned>(high)} << 32U | static_cast<unsigned>(low);
  double value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

using std::max;
using std::min;
