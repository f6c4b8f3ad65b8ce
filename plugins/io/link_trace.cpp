#include "link_trace.hpp"

#include <cmath>

#include "link.hpp"

namespace trefoil::io {
namespace {

using TwoRows = std::array<Complex, 6>;

void orthonormalise(TwoRows& u) {
  const auto dot = [&](int a, int b) {
    Complex sum;
    for (int j = 0; j < 3; ++j) sum += product(conj(u[3 * a + j]), u[3 * b + j]);
    return sum;
  };
  const auto normalise = [&](int row) {
    const double scale = 1 / std::sqrt(dot(row, row).real());
    for (int j = 0; j < 3; ++j) u[3 * row + j] *= scale;
  };
  normalise(0);
  const Complex along_first = dot(0, 1);
  for (int j = 0; j < 3; ++j) u[3 + j] -= product(along_first, u[j]);
  normalise(1);
}

double trace_after_rounding(const Complex* u, Encoding encoding) {
  TwoRows rows;
  std::array<std::byte, sizeof rows> stored{};
  encoding.encode({u, rows.size()}, stored);
  encoding.decode(stored, rows);
  orthonormalise(rows);
  return (rows[0] + rows[4] + third_row(rows.data())[2]).real();
}

}  // namespace

void LinkTrace::operator()(std::span<const Complex> links, std::int64_t /*first_site*/) {
  for (std::size_t n = 0; n < links.size(); n += link_size) {
    const Complex* u = &links[n];
    sum_ += encoding_.bits == 64 ? (u[0] + u[4] + u[8]).real() : trace_after_rounding(u, encoding_);
  }
}

double LinkTrace::mean(const Lattice& lattice) const {
  double sum = sum_;
  lattice.communicator().sum({&sum, 1});
  return sum / (3 * dimensions * static_cast<double>(volume(lattice.global())));
}

}  // namespace trefoil::io
