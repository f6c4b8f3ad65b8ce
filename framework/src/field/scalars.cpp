#include "trefoil/field/scalars.hpp"

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

std::vector<double> real_parts(const std::vector<Complex>& values) {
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

std::vector<Complex> Scalars::read() const {
  std::vector<Complex> values(size());
  values_.backend().copy_bytes(values.data(), data(), values_.size());
  return values;
}

std::vector<double> Scalars::read_real() const { return real_parts(read()); }

std::vector<double> Scalars::read_real_aside() const {
  std::vector<Complex> values(size());
  values_.backend().side_copy(values.data(), data(), values_.size());
  values_.backend().side_wait();
  return real_parts(values);
}

EarlyReading::EarlyReading(Scalars first, Scalars second) : first_(std::move(first)), second_(std::move(second)) {
  first_.values_.backend().side_fork();
}

void Scalars::sum_over(Communicator& communicator) const {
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
