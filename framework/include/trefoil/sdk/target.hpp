// What a kernel source is being compiled for. `trefoil_add_plugin` compiles it once per backend and instruction set.
#pragma once

#include <cstring>
#include <type_traits>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define TREFOIL_GPU 1
#include "trefoil/sdk/vendor.hpp"
#define TREFOIL_INLINE __device__ __forceinline__
#define TREFOIL_NOINLINE __device__ __noinline__
#define TREFOIL_STAGE TREFOIL_INLINE
#define TREFOIL_UNROLL _Pragma("unroll")
#define TREFOIL_KEEP_LOOP _Pragma("unroll 1")
#else
#define TREFOIL_GPU 0
#define TREFOIL_INLINE [[gnu::always_inline]] inline
#define TREFOIL_NOINLINE [[gnu::noinline]]
#define TREFOIL_STAGE TREFOIL_NOINLINE
#define TREFOIL_UNROLL _Pragma("GCC unroll 64")
#define TREFOIL_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

// TREFOIL_INLINE marks a function that kernels call. In a GPU build, host code cannot call it.
// TREFOIL_UNROLL unrolls the next loop, so that its indices become constants.
// TREFOIL_STAGE marks a step of a large kernel. A GPU inlines it, to keep its values in registers. A CPU has too few
// registers for that, and calls it, which keeps the kernel within the instruction cache.
// TREFOIL_KEEP_LOOP keeps a loop with a large body from being unrolled.

namespace trefoil::sdk {

inline constexpr bool on_gpu = TREFOIL_GPU != 0;

#if TREFOIL_GPU
/// The sites that one call of a kernel handles when it computes in T.
template <class T>
inline constexpr int lanes = 1;

/// The sites whose values are interleaved in memory. This is a layout, not a warp width.
template <class T>
inline constexpr int tile_sites = 32;
#else
template <class T>
inline constexpr int lanes = TREFOIL_VECTOR_BYTES / sizeof(T);

template <class T>
inline constexpr int tile_sites = lanes<T>;
#endif

/// Makes a CPU read an array again where it is next used. Left alone, a compiler loads each element once, runs out of
/// registers, and copies the array to the stack and back.
template <class T>
TREFOIL_INLINE void keep_in_memory([[maybe_unused]] const T& array) {
#if !TREFOIL_GPU
  asm volatile("" : : "r"(&array) : "memory");
#endif
}

template <class To, class From>
TREFOIL_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

}  // namespace trefoil::sdk
