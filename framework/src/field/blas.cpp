#include "trefoil/field/blas.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/field/backend.hpp"

namespace trefoil {
namespace {

const Space& space_of(Fields batch) {
  if (batch.empty()) throw std::invalid_argument("an empty batch of fields");
  require_space(batch, batch.space(), batch.size());
  return batch.space();
}

/// For two batches that may differ in precision only.
const BlasKernels& checked_kernels(const Coefficient& a, Fields x, const Coefficient& b, Fields y) {
  require_space(y, space_of(x).with(space_of(y).precision), x.size());
  a.require_size(x.size());
  b.require_size(x.size());
  return x.space().backend->blas();
}

std::size_t basis_length(Fields basis, Fields y) {
  if (basis.size() % y.size() != 0) throw std::invalid_argument("the bases of a batch differ in length");
  return basis.size() / y.size();
}

Scalars over_ranks(Scalars local, Fields fields) {
  local.sum_over(fields.space().lattice->communicator());
  return local;
}

}  // namespace

void set_zero(Fields x) {
  for (const Field& field : x) {
    for (int part = field.space().first_part(); part < field.space().end_part(); ++part) {
      field.backend().fill_bytes(field.storage(part).data(), 0, field.storage(part).size());
    }
  }
}

void occupy(Fields x, const Field& like) {
  for (const Field& field : x) {
    for (int part = 0; part < 2; ++part) field.storage(part).data();
    if (field.backend().uses_host_memory()) copy(field, like);
  }
}

void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y) {
  checked_kernels(a, x, b, y).axpby(a, x, b, y);
}

Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y) {
  return over_ranks(checked_kernels(a, x, b, y).axpby_norm2(a, x, b, y), y);
}

void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b) {
  const BlasKernels& kernels = checked_kernels(a, p, b, x);
  require_space(r, p.space(), p.size());
  if (x.space().precision < p.space().precision) throw std::invalid_argument("axpy_xpby: x is coarser than p");
  kernels.axpy_xpby(a, p, x, r, b);
}

void take_deferred_steps(Fields r, std::span<const double> beta, Fields p, std::span<const double> alpha, Fields x) {
  const Space& space = space_of(r);
  require_space(p, space.with(std::max(space.precision, Precision::single)), p.size());
  require_space(x, space_of(p), p.size());
  if (r.size() > most_deferred_steps || beta.size() != r.size() * p.size() || alpha.size() != beta.size()) {
    throw std::invalid_argument("take_deferred_steps: too many steps, or not one alpha and beta for each");
  }
  space.backend->blas().take_deferred_steps(r, beta, p, alpha, x);
}

void BlasKernels::take_deferred_steps(Fields r, std::span<const double> beta, Fields p, std::span<const double> alpha,
                                      Fields x) const {
  for (std::size_t n = 0; n < beta.size(); ++n) {
    axpby(1.0, r[n % r.size()], beta[n], p[n / r.size()]);
    axpby(alpha[n], p[n / r.size()], 1.0, x[n / r.size()]);
  }
}

Scalars norm2(Fields x) { return over_ranks(space_of(x).backend->blas().norm2(x), x); }

Scalars dot(Fields x, Fields y) {
  require_space(y, space_of(x), x.size());
  return over_ranks(x.space().backend->blas().dot(x, y), x);
}

Scalars dots(Fields basis, Fields y) {
  require_space(basis, space_of(y), std::max(basis.size(), y.size()));
  std::vector<Field> repeated;
  for (const Field& field : y) repeated.insert(repeated.end(), basis_length(basis, y), field);
  return over_ranks(y.space().backend->blas().dots(basis, repeated), y);
}

Scalars combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y) {
  const Space& space = space_of(y);
  require_space(basis, space.with(space_of(basis).precision), basis_length(basis, y) * y.size());
  if (space.precision < basis.space().precision) throw std::invalid_argument("combine: y is coarser than the basis");
  a.require_size(basis.size());
  b.require_size(y.size());
  return over_ranks(space.backend->blas().combine(a, basis, b, y), y);
}

double heavy_quark_residual(const Field& r, const Field& x) {
  require_space(r, x.space(), 1);
  const double sum = over_ranks(x.backend().blas().site_ratios(r, x), x).read_real().front();
  const std::int64_t sites = volume(x.lattice().global()) / (x.space().sites == Sites::all ? 1 : 2);
  return std::sqrt(sum / static_cast<double>(sites));
}

void keep_blocks(Fields x, const Coordinate& block, Parity colour) {
  if (*std::min_element(block.begin(), block.end()) < 1) throw std::invalid_argument("a block without sites");
  space_of(x).backend->blas().keep_blocks(x, block, colour);
}

std::vector<Complex> dot_by_time(const Field& x, const Field& y) {
  require_space(x, y.space().with(Sites::all), 1);
  require_space(y, x.space(), 1);
  const Lattice& lattice = x.lattice();
  const std::vector<Complex> local = x.backend().blas().dot_by_time(x, y).read();
  std::vector<Complex> slices(lattice.global()[time_direction]);
  std::copy(local.begin(), local.end(), slices.begin() + lattice.origin()[time_direction]);
  lattice.communicator().sum({reinterpret_cast<double*>(slices.data()), 2 * slices.size()});
  return slices;
}

double norm(const Field& x) { return norms(x, norm2(x)).front(); }

std::vector<double> norms(Fields x, const Scalars& squares) {
  constexpr double least_sound_square = 0x1p-900;  // Below it, the terms of the sum may have lost digits.
  std::vector<double> sizes = squares.read_real();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const bool in_range = !(sizes[i] < least_sound_square) && !std::isinf(sizes[i]);
    if (in_range || x.space().precision != Precision::double_) {
      sizes[i] = std::sqrt(sizes[i]);
    } else {
      const double scale = sizes[i] < 1 ? 0x1p600 : 0x1p-600;
      sizes[i] = std::sqrt(axpby_norm2(scale, x[i], 0.0, Field(x.space())).read_real().front()) / scale;
    }
  }
  return sizes;
}

}  // namespace trefoil
