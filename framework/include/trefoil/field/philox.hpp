// The numbers of a RandomStream. Compiles for the host and for GPUs.
#pragma once

#include <array>
#include <cmath>

#include "trefoil/field/random.hpp"

#if defined(__CUDACC__) || defined(__HIPCC__)
#define R123_CUDA_DEVICE __host__ __device__
#define R123_USE_GNU_UINT128 1
#define R123_USE_MULHILO64_CUDA_INTRIN 0
#endif
#define R123_USE_SSE 0
#include <Random123/philox.h>

namespace trefoil {

/// Two independent numbers, uniform in (0, 1].
R123_CUDA_DEVICE inline std::array<double, 2> uniform_pair(const RandomStream& stream, std::uint64_t global_site,
                                                           std::uint64_t draw) {
  const philox4x64_ctr_t counter{{global_site, draw, stream.step, 0}};
  const philox4x64_key_t key{{stream.seed, stream.purpose}};
  const philox4x64_ctr_t bits = philox4x64_R(10, counter, key);
  return {static_cast<double>((bits.v[0] >> 11U) + 1) * 0x1p-53, static_cast<double>((bits.v[1] >> 11U) + 1) * 0x1p-53};
}

/// The real and imaginary part of a number z with weight exp(-|z|^2).
R123_CUDA_DEVICE inline std::array<double, 2> gaussian_pair(const RandomStream& stream, std::uint64_t global_site,
                                                            std::uint64_t draw) {
  const std::array<double, 2> u = uniform_pair(stream, global_site, draw);
  const double radius = sqrt(-log(u[0]));
  const double angle = 2 * M_PI * u[1];
  return {radius * cos(angle), radius * sin(angle)};
}

}  // namespace trefoil
