// The error of the mean of a Markov chain's series, by Wolff's Gamma method (hep-lat/0306017).
#pragma once

#include <span>

namespace trefoil::cli {

struct Mean {
  double value;
  double error;   ///< NaN for a single sample.
  double tau;     ///< The integrated autocorrelation time, which is 1/2 for independent samples.
  bool reliable;  ///< False if the series is short beside `tau`, so that the error may be too small.
};

/// The series may not be empty.
Mean mean_of(std::span<const double> series);

}  // namespace trefoil::cli
