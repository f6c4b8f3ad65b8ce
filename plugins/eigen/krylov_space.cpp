#include "krylov_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/core/error.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::eigen {
namespace {

/// w -= basis basis^dagger w, adding basis^dagger w to `overlaps`. Returns |w|.
double project_out(Fields basis, const Field& w, std::span<Complex> overlaps) {
  if (basis.empty()) return norm(w);
  std::vector<Complex> found = dots(basis, w).read();
  for (std::size_t i = 0; i < found.size(); ++i) {
    overlaps[i] += found[i];
    found[i] = -found[i];
  }
  return std::sqrt(combine(found, basis, 1.0, w).read_real().front());
}

}  // namespace

KrylovSpace::KrylovSpace(Space space, const Shape& shape, std::uint64_t seed)
    : space_(std::move(space)), shape_(shape), seed_(seed), h_(shape.capacity + shape.block, shape.capacity) {
  lock(0);
}

/// Makes a unit vector, orthogonal to all others, out of w, and returns the coefficients of w in all of them. In exact
/// arithmetic, w has no overlap with those before `first_coupled`, so a first pass leaves them out.
std::vector<Complex> KrylovSpace::append(const Field& w, int first_coupled) {
  const std::span<const Field> basis = vectors_;
  std::vector<Complex> column(basis.size() + 1);
  double left = project_out(basis.subspan(first_coupled), w, std::span(column).subspan(first_coupled));

  // Gram-Schmidt is repeated while it cancels much of w, for then the rounding errors are a large part of what is left.
  constexpr double enough_left = 0.7;
  double before = 0;
  double noise = 0;
  do {
    before = std::exchange(left, project_out(basis, w, column));
    noise = epsilon(space_.precision) * std::hypot(length(column), left);
  } while (left < enough_left * before && left > noise);
  if (!std::isfinite(left)) throw NotConverged("a Krylov vector is not finite; the operator holds NaN, or overflows");

  if (left > noise) {
    column.back() = left;
    axpby(1 / left, w, 0.0, vectors_.emplace_back(space_));
  } else {
    append_noise();  // The space is invariant, and any new direction will do.
  }
  return column;
}

void KrylovSpace::append_noise() {
  const Field w(space_);
  fill_gaussian(w, RandomStream(seed_, "eigensolver start", draws_++));
  append(w, 0);
}

int KrylovSpace::expand(const Map& map) {
  const int block = shape_.block;
  const int kept = size_;
  const auto images = make_fields(space_, block);
  for (; size_ + block <= shape_.capacity; size_ += block) {
    map(images, std::span<const Field>(vectors_).subspan(size_, block));
    for (int j = 0; j < block; ++j) {
      const bool short_recurrence = shape_.hermitian && size_ > kept;
      const std::vector<Complex> column = append(images[j], short_recurrence ? size_ + j - block : 0);
      std::ranges::copy(column, &h_(0, size_ + j));
    }
  }
  return size_ - kept;
}

KrylovSpace::Survey KrylovSpace::compress(int keep, const Rank& rank) {
  const SchurFactors factors = (shape_.hermitian ? ordered_eigensystem : ordered_schur)(h_, size_, rank);
  const auto coupling = [&](int j) {  // A column of R Q.
    const std::vector<Complex> image = product(h_, factors.q.column(j));
    return std::vector(image.begin() + size_, image.begin() + size_ + shape_.block);
  };
  Survey survey{factors.t(size_ - 1, size_ - 1), length(coupling(size_ - 1)), 0};
  for (int j = 0; j < size_; ++j) survey.norm = std::max(survey.norm, length(factors.t.column(j)));

  Matrix h(h_.rows(), shape_.capacity);
  std::vector<Field> vectors = make_fields(space_, keep);
  for (int j = 0; j < keep; ++j) {
    const std::span<const Complex> weights = factors.q.column(j);
    combine(std::vector(weights.begin(), weights.end()), std::span<const Field>(vectors_).first(size_), 0.0,
            vectors[j]);
    std::ranges::copy(factors.t.column(j).first(j + 1), &h(0, j));
    std::ranges::copy(coupling(j), &h(keep, j));
  }
  vectors.insert(vectors.end(), vectors_.begin() + size_, vectors_.end());
  vectors_ = std::move(vectors);
  h_ = std::move(h);
  size_ = keep;
  return survey;
}

double KrylovSpace::residual(int index, double negligible) const {
  const std::vector<Complex> image = product(h_, triangular_eigenvector(h_, index, negligible));
  return length(std::span(image).subspan(size_));
}

Field KrylovSpace::vector(int index, double negligible) const {
  if (shape_.hermitian) return vectors_[index];
  Field sum(space_);
  combine(triangular_eigenvector(h_, index, negligible), std::span<const Field>(vectors_).first(index + 1), 0.0, sum);
  return sum;
}

void KrylovSpace::forget_from(int count) {
  Matrix h(h_.rows(), shape_.capacity);
  for (int j = 0; j < count; ++j) std::ranges::copy(h_.column(j).first(count), &h(0, j));
  h_ = std::move(h);
  vectors_.erase(vectors_.begin() + count, vectors_.end());
  size_ = count;
}

void KrylovSpace::lock(int count) {
  forget_from(count);
  for (int j = 0; j < shape_.block; ++j) append_noise();
}

void KrylovSpace::restart(int count, Precision precision) {
  // Neighbours go into different sums, so that the copies of a degenerate eigenvalue stay apart.
  space_.precision = precision;
  const auto sums = make_fields(space_, shape_.block);
  set_zero(sums);
  for (int i = 0; i < count; ++i) axpby(1.0, vectors_[i], 1.0, sums[i % shape_.block]);
  forget_from(0);
  for (const Field& sum : sums) append(sum, 0);
}

}  // namespace trefoil::eigen
