// The Slater determinants of a batch of walkers, while their electrons move one at a time.
//
// A walker's matrix is A[e][j] = phi_j(r_e), for electron e and orbital j. The engine keeps A, its inverse and its
// determinant. It collects up to `delay` accepted moves, and applies them to the inverse at once by Woodbury's
// identity.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/types.hpp"

namespace trefoil::slater {

/// A sweep is as many calls of `Engine::accept` as there are electrons.
struct EngineOptions {
  int electrons = 0;
  int walkers = 1;
  bool complex = false;
  Precision precision = Precision::double_;  ///< Of the inverse and its updates. All else is in double.
  std::optional<int> delay = {};             ///< Above `electrons`, it means that. Default: chosen from `electrons`.
  std::optional<int> recompute = {};         ///< The sweeps between fresh inverses. Default: 100, and 10 in single.
  std::optional<double> max_drift = {};      ///< Of A A^-1 from 1, after each sweep. Default: 1e-8, and 1e-3 in single.
  bool portable = false;                     ///< On CUDA, use the matrix products of HIP, and not cuBLAS.
  int first_walker = 0;                      ///< The number that errors give to the batch's first walker.

  /// The doubles in one walker's row.
  std::size_t row_size() const { return static_cast<std::size_t>(electrons) * (complex ? 2 : 1); }
};

/// det A = phase exp(log_modulus)
struct LogDeterminant {
  double log_modulus;
  Complex phase;
};

/// Counted per walker.
struct EngineStatistics {
  std::int64_t scheduled_recomputations = 0;
  std::int64_t drift_recomputations = 0;
  double largest_drift = 0;
};

/// A singular matrix, or an accepted move with a zero ratio. The walker is as it was before; all others have gone on.
class WalkerError : public InputError {
 public:
  WalkerError(int walker, const std::string& cause)
      : InputError("walker " + std::to_string(walker) + ": " + cause), walker_(walker) {}

  /// The first one, if several failed.
  int walker() const { return walker_; }

 private:
  int walker_;
};

/// Spans lie in the backend's memory, as an `Array` does, and a complex orbital is two doubles in them. Calls may come
/// in any order after `set`. Those that take spans are queued; the host waits once a sweep, to measure the drift.
/// Bad arguments throw an InputError, and change nothing.
class Engine : public Component {
 public:
  /// With every default filled in.
  virtual const EngineOptions& options() const = 0;
  /// What does the arithmetic, for people.
  virtual std::string description() const = 0;

  /// Starts from matrices[walker][electron][orbital], and drops any proposal. Waits.
  virtual void set(std::span<const double> matrices) = 0;

  /// gradients[walker][3] = grad_e det A / det A, from the orbitals' derivatives[walker][3][orbital] at the electron.
  virtual void gradient(int electron, std::span<const double> derivatives, std::span<Complex> gradients) = 0;

  /// laplacians[walker] = laplace_e det A / det A, from the orbitals' derivatives[walker][orbital] at the electron.
  virtual void laplacian(int electron, std::span<const double> derivatives, std::span<Complex> laplacians) = 0;

  /// Proposes values[walker][orbital] as the electron's row, in place of any earlier proposal.
  /// ratios[walker] = det A' / det A; one that rounding cannot tell from zero is exactly zero.
  virtual void ratio(int electron, std::span<const double> values, std::span<Complex> ratios) = 0;

  /// The same, with the gradient after the move, from the derivatives at the new place. It is zero if the ratio is.
  virtual void ratio(int electron, std::span<const double> values, std::span<const double> derivatives,
                     std::span<Complex> ratios, std::span<Complex> gradients) = 0;

  /// Makes the proposed move where accepted[walker] is not zero. If its ratio is zero or not finite, the move is not
  /// made, and a WalkerError follows: at once on a CPU, and on a GPU from the next call that waits.
  virtual void accept(std::span<const std::uint8_t> accepted) = 0;

  /// Applies the delayed moves now. No result depends on it.
  virtual void flush() = 0;

  /// Inverts the matrices afresh, in double. Waits.
  virtual void recompute() = 0;

  /// Waits, and throws any WalkerError that is due.
  virtual void check() = 0;

  /// These wait. The inverse is indexed [orbital][electron].
  virtual std::vector<LogDeterminant> log_determinants() = 0;
  virtual std::vector<Complex> inverse(int walker) = 0;

  virtual const EngineStatistics& statistics() const = 0;
};

/// context.service<Engines>()->make({.electrons = 56, .walkers = 64})
class Engines : public Component {
 public:
  static constexpr const char* service = "slater_engines";

  /// Fills in the defaults, and limits the delay. Throws an InputError for an option that is out of range.
  virtual EngineOptions settled(EngineOptions options) const = 0;

  /// An engine on the context's backend. It takes its memory when first used.
  virtual std::unique_ptr<Engine> make(const EngineOptions& options) const = 0;
};

}  // namespace trefoil::slater
