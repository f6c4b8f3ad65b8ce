// The link trace that headers state.
#pragma once

#include "site_array.hpp"

namespace trefoil::io {

/// Takes links on their way into a file. In 32 bits it sees them as a reader will, after rounding and Gram-Schmidt:
/// the mean is near 0, and PyQUDA requires it to a relative 1e-9.
class LinkTrace {
 public:
  explicit LinkTrace(Encoding encoding) : encoding_(encoding) {}

  void operator()(std::span<const Complex> links, std::int64_t first_site);

  /// Of Re tr U / 3 over all ranks' links. Collective.
  double mean(const Lattice& lattice) const;

 private:
  Encoding encoding_;
  double sum_ = 0;
};

}  // namespace trefoil::io
