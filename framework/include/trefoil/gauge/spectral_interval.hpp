// The interval on which a rational function holds, and the check that a spectrum lies within it.
#pragma once

#include <array>
#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/linear/eigensolver.hpp"

namespace trefoil {

/// It reads a node's key `interval`, and the eigensolvers `lowest` and `highest`, which are optional.
class SpectralInterval {
 public:
  explicit SpectralInterval(const Config& config);

  const std::array<double, 2>& ends() const { return ends_; }

  /// The spectrum of `scale` times this positive operator has to lie within. It does no field work.
  void watch(const OperatorPtr& op, double scale = 1);

  /// Finds the ends of all those spectra, writes them to `report`, and warns if they lie outside.
  void check(Json& report) const;
  std::size_t workspace() const;

 private:
  struct Watched {
    std::unique_ptr<BoundEigensolver> lowest, highest;
    double scale;
  };

  std::vector<Eigenpair> find(BoundEigensolver& search) const;

  Config config_;
  std::array<double, 2> ends_;
  std::vector<Watched> watched_;
};

}  // namespace trefoil
