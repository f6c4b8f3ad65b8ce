// Numbers that stay on the device between the kernel that makes them and the kernel that needs them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trefoil/core/types.hpp"
#include "trefoil/field/buffer.hpp"

namespace trefoil {

class Communicator;

/// One complex number per field of a batch. A handle, like Buffer.
class Scalars {
 public:
  Scalars(const std::shared_ptr<Backend>& backend, std::size_t count) : values_(backend, count * sizeof(Complex)) {}
  Scalars(const std::shared_ptr<Backend>& backend, const std::vector<Complex>& values);

  std::size_t size() const { return values_.size() / sizeof(Complex); }
  Complex* data() const { return values_.as<Complex>(); }

  /// These wait for the device.
  std::vector<Complex> read() const;
  std::vector<double> read_real() const;
  /// This waits only for what was queued before the backend's last `side_fork`.
  std::vector<double> read_real_aside() const;

  /// Replaces each value by its sum over ranks.
  void sum_over(Communicator& communicator) const;

 private:
  friend class Reading;

  Buffer values_;
};

/// Hands several Scalars to the host at the cost of one, without waiting for the work that is queued after it was made.
/// A solver can then judge a step while the device goes on.
class Reading {
 public:
  /// It takes one or more.
  explicit Reading(const std::vector<Scalars>& sets);

  /// Of the n-th Scalars. These wait.
  std::vector<Complex> values(std::size_t n) const;
  std::vector<double> real_parts(std::size_t n) const;

 private:
  Buffer staging_;
  std::vector<std::size_t> starts_{0};
  std::uint64_t ticket_ = 0;
};

/// factor * numerator / (denominator + offset) for each field of a batch, evaluated by the kernel that uses it.
/// A zero denominator gives zero, so a source that has converged exactly stays as it is.
struct Coefficient {
  Coefficient(double factor) : factors{factor} {}
  Coefficient(Complex factor) : factors{factor} {}
  Coefficient(std::vector<Complex> one_per_field) : factors(std::move(one_per_field)) {}
  Coefficient(Scalars one_per_field) : factors{1.0}, numerator(std::move(one_per_field)) {}

  Complex factor(std::size_t field) const { return factors[factors.size() == 1 ? 0 : field]; }
  /// Whether it is known to be `value` without asking the device.
  bool is(double value) const { return !numerator && !denominator && factors.size() == 1 && factors[0] == value; }
  /// Throws std::invalid_argument unless it suits a batch of this size.
  void require_size(std::size_t fields) const;

  std::vector<Complex> factors;
  std::optional<Scalars> numerator;
  std::optional<Scalars> denominator;
  double offset = 0;  ///< Only with a denominator.
};

Coefficient operator/(const Scalars& numerator, const Scalars& denominator);
Coefficient operator-(Coefficient coefficient);

}  // namespace trefoil
