#include "trefoil/field/scalars.hpp"

#include <algorithm>
#include <bit>

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

std::vector<double> reals_of(const std::vector<Complex>& values) {
  std::vector<double> reals;
  reals.reserve(values.size());
  for (const Complex value : values) reals.push_back(value.real());
  return reals;
}

}  // namespace

Scalars::Scalars(const std::shared_ptr<Backend>& backend, const std::vector<Complex>& values)
    : Scalars(backend, values.size()) {
  backend->copy_bytes(data(), values.data(), values_.size());
}

std::vector<Complex> Scalars::read() const { return Reading({*this}).values(0); }

std::vector<double> Scalars::read_real() const { return reals_of(read()); }

std::vector<double> Scalars::read_real_aside() const {
  std::vector<Complex> values(size());
  values_.backend().side_copy(values.data(), data(), values_.size());
  values_.backend().side_wait();
  return reals_of(values);
}

Reading::Reading(const std::vector<Scalars>& sets) {
  constexpr std::size_t least_bytes = 1024;  // Pinned memory is slow to allocate, so the pool should see few sizes.
  std::vector<Buffer> buffers;
  for (const Scalars& set : sets) {
    buffers.push_back(set.values_);
    starts_.push_back(starts_.back() + set.size());
  }
  const std::size_t bytes = std::bit_ceil(std::max(least_bytes, starts_.back() * sizeof(Complex)));
  staging_ = buffers.at(0).beside(bytes, Memory::staging);
  ticket_ = staging_.backend().deliver(staging_.data(), buffers);
}

std::vector<Complex> Reading::values(std::size_t n) const {
  staging_.backend().await_delivery(ticket_);
  return {staging_.as<Complex>() + starts_.at(n), staging_.as<Complex>() + starts_.at(n + 1)};
}

std::vector<double> Reading::real_parts(std::size_t n) const { return reals_of(values(n)); }

void Scalars::sum_over(Communicator& communicator) const {
  Backend& backend = values_.backend();
  ++backend.traffic.sums;
  if (Transport* transport = backend.transport_among(communicator)) {
    return transport->sum({values_.as<double>(), 2 * size()}, backend.native_queue());
  }
  if (communicator.size() == 1) return;
  std::vector<Complex> values = read();
  communicator.sum({reinterpret_cast<double*>(values.data()), 2 * values.size()});
  values_.backend().copy_bytes(data(), values.data(), values_.size());
}

void Coefficient::require_size(std::size_t fields) const {
  if ((factors.size() != 1 && factors.size() != fields) || (numerator && numerator->size() != fields) ||
      (denominator && denominator->size() != fields)) {
    throw std::invalid_argument("a coefficient does not have one value per field");
  }
}

Coefficient operator/(const Scalars& numerator, const Scalars& denominator) {
  Coefficient ratio(1.0);
  ratio.numerator = numerator;
  ratio.denominator = denominator;
  return ratio;
}

Coefficient operator-(Coefficient coefficient) {
  for (Complex& factor : coefficient.factors) factor = -factor;
  return coefficient;
}

}  // namespace trefoil
