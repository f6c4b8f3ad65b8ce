// Means of correlated series.
#pragma once

#include <span>

namespace trefoil::slater {

struct Estimate {
  double mean;
  double error;
  int block;      ///< The length of the blocks whose scatter gave the error.
  bool reliable;  ///< If not, the series is too short for its correlations, and the error may be too small.
};

/// The series holds independent chains of equal length, at least 2, one after the other. If they are many, each is a
/// block. Otherwise the block length B doubles until B^3 > 2 n (error_B / error_1)^4, where the bias of the error has
/// fallen below its noise.
Estimate blocked_mean(std::span<const double> series, std::size_t chains = 1);

/// Whether a series has forgotten its start: its last three quarters are long beside their correlation time, and
/// cutting off more than its first half would not lower the naive error of its mean.
bool has_equilibrated(std::span<const double> series);

}  // namespace trefoil::slater
