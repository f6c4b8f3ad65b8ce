// The error of a function of means over configurations.
#pragma once

#include <functional>
#include <vector>

namespace trefoil::cli {

struct Estimate {
  double value;  ///< f of the means.
  double error;  ///< 0 for a single bin; NaN if f is not defined for some resample.
};

using Series = std::vector<double>;

/// For each entry of f's result, with f_b of the means without bin b of B,
///
///   error^2 = (B - 1) / B sum_b (f_b - mean of f_b)^2
///
/// `samples` has at least one, and all of one length. A bin is `bin` neighbours, and the rest is spread over the bins.
std::vector<Estimate> jackknife(const std::vector<Series>& samples, std::size_t bin,
                                const std::function<Series(const Series&)>& f);

}  // namespace trefoil::cli
