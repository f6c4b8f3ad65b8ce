// The restarted iteration of `lanczos` and `arnoldi`: it fills a Krylov space, cuts it back to its best part, and
// decides when that is good enough.
#pragma once

#include <optional>

#include "chebyshev.hpp"
#include "krylov_space.hpp"
#include "trefoil/core/log.hpp"
#include "trefoil/linear/eigensolver.hpp"

namespace trefoil::eigen {

struct SearchSettings {
  int count;
  KrylovSpace::Shape shape;
  bool highest;
  bool by_modulus;  ///< Otherwise by real part.
  int max_restarts;
  int largest_degree;
  std::uint64_t seed;
  double tolerance = 0;
  bool verified = true;

  /// The vectors that a restart keeps.
  int keep() const { return count + (shape.capacity - count) / 2; }
};

class Search {
 public:
  /// `inner` is `op` in the precision of the iteration.
  Search(OperatorPtr op, OperatorPtr inner, const SearchSettings& settings, SolverStatistics& statistics, Log& log);

  Spectrum run();
  int restarts() const { return restarts_; }
  const std::optional<Chebyshev>& polynomial() const { return polynomial_; }

  static std::size_t workspace(const Operator& op, const Operator& inner, const SearchSettings& settings);

 private:
  bool converge(int count);
  bool find_copies();
  void fit_polynomial(const KrylovSpace::Survey& survey);
  std::vector<Eigenpair> measure();

  double position(Complex value) const;
  Complex eigenvalue(int index) const;
  double estimate(int index) const;
  double least_target() const;
  bool may_have_more_copies(double resolution) const;

  OperatorPtr op_;
  OperatorPtr inner_;
  SearchSettings settings_;
  SolverStatistics& statistics_;
  Log& log_;
  KrylovSpace space_;
  std::optional<Chebyshev> polynomial_;
  int iterations_ = 0;  ///< Krylov vectors.
  int restarts_ = 0;
  double target_;    ///< For the estimated residuals.
  double norm_ = 0;  ///< A lower bound on |A|.
  double far_ = 0;   ///< Just beyond the unwanted end of the spectrum.
  bool fitting_;     ///< Whether the polynomial may still change.
};

}  // namespace trefoil::eigen
