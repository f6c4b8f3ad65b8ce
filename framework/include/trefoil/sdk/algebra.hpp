// Complex numbers, short vectors of them, and 3 x 3 matrices. R is a real number per site: see simd.hpp.
#pragma once

#include <array>

#include "trefoil/sdk/simd.hpp"

namespace trefoil::sdk {

/// A complex number for each lane. `Cx<R>{}` is zero; without the braces it is uninitialised.
template <class R>
struct Cx {
  R re, im;
};

template <class R>
TREFOIL_INLINE Cx<R> operator+(const Cx<R>& a, const Cx<R>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <class R>
TREFOIL_INLINE Cx<R> operator-(const Cx<R>& a, const Cx<R>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <class R>
TREFOIL_INLINE Cx<R> operator-(const Cx<R>& a) {
  return {-a.re, -a.im};
}

template <class R>
TREFOIL_INLINE Cx<R> operator*(const std::type_identity_t<R>& a, const Cx<R>& b) {
  return {a * b.re, a * b.im};
}

template <class R>
TREFOIL_INLINE Cx<R> operator*(const Cx<R>& a, const Cx<R>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// sum + a b, in four fused operations.
template <class R>
TREFOIL_INLINE Cx<R> add_product(const Cx<R>& sum, const Cx<R>& a, const Cx<R>& b) {
  return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

/// sum - a b. It is spelled out because compilers do not fold a negation that several products share.
template <class R>
TREFOIL_INLINE Cx<R> subtract_product(const Cx<R>& sum, const Cx<R>& a, const Cx<R>& b) {
  return {sum.re - a.re * b.re + a.im * b.im, sum.im - a.re * b.im - a.im * b.re};
}

/// sum + a^* b
template <class R>
TREFOIL_INLINE Cx<R> add_conj_product(const Cx<R>& sum, const Cx<R>& a, const Cx<R>& b) {
  return {sum.re + a.re * b.re + a.im * b.im, sum.im + a.re * b.im - a.im * b.re};
}

/// sum - a^* b
template <class R>
TREFOIL_INLINE Cx<R> subtract_conj_product(const Cx<R>& sum, const Cx<R>& a, const Cx<R>& b) {
  return {sum.re - a.re * b.re - a.im * b.im, sum.im - a.re * b.im + a.im * b.re};
}

/// a^* b
template <class R>
TREFOIL_INLINE Cx<R> conj_product(const Cx<R>& a, const Cx<R>& b) {
  return {a.re * b.re + a.im * b.im, a.re * b.im - a.im * b.re};
}

template <class R>
TREFOIL_INLINE Cx<R> conj(const Cx<R>& a) {
  return {a.re, -a.im};
}

/// 1 / a, with no check for zero.
template <class R>
TREFOIL_INLINE Cx<R> inverse(const Cx<R>& a) {
  return reciprocal(a.re * a.re + a.im * a.im) * conj(a);
}

/// i^power a. A constant power costs nothing.
template <class R>
TREFOIL_INLINE Cx<R> times_i(const Cx<R>& a, int power = 1) {
  const Cx<R> turned = (power & 1) != 0 ? Cx<R>{-a.im, a.re} : a;
  return (power & 2) != 0 ? -turned : turned;
}

template <class R, class T>
TREFOIL_INLINE Cx<R> broadcast(const Cx<T>& a) {
  return {broadcast<R>(a.re), broadcast<R>(a.im)};
}

/// To the real type T, with the same number of lanes.
template <class T, class R>
TREFOIL_INLINE Cx<Simd<T, width<R>>> convert(const Cx<R>& a) {
  return {convert<T>(a.re), convert<T>(a.im)};
}

/// N complex numbers. Indexed by constants only, as in unrolled loops, they stay in registers.
template <class R, int N>
struct Vec {
  Cx<R> values[N];

  TREFOIL_INLINE Cx<R>& operator[](int i) { return values[i]; }
  TREFOIL_INLINE const Cx<R>& operator[](int i) const { return values[i]; }
};

#define TREFOIL_EACH(Result, N, expression)               \
  Result result;                                          \
  TREFOIL_UNROLL                                          \
  for (int i = 0; i < (N); ++i) result[i] = (expression); \
  return result

/// As `Vec<R, N>{}`, which GCC would clear with a slow string instruction.
template <class R, int N>
TREFOIL_INLINE Vec<R, N> zero() {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, (Cx<R>{R{}, R{}}));
}

template <class R, int N>
TREFOIL_INLINE Vec<R, N> operator+(const Vec<R, N>& a, const Vec<R, N>& b) {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, a[i] + b[i]);
}

template <class R, int N>
TREFOIL_INLINE Vec<R, N> operator-(const Vec<R, N>& a, const Vec<R, N>& b) {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, a[i] - b[i]);
}

/// The factor is an R or a Cx<R>.
template <class Factor, class R, int N>
TREFOIL_INLINE Vec<R, N> operator*(const Factor& a, const Vec<R, N>& x) {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, a * x[i]);
}

/// sum + a x
template <class R, int N>
TREFOIL_INLINE Vec<R, N> add_product(const Vec<R, N>& sum, const Cx<R>& a, const Vec<R, N>& x) {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, add_product(sum[i], a, x[i]));
}

template <class T, class R, int N>
TREFOIL_INLINE Vec<Simd<T, width<R>>, N> convert(const Vec<R, N>& x) {
  using Result = Vec<Simd<T, width<R>>, N>;
  TREFOIL_EACH(Result, N, convert<T>(x[i]));
}

/// The M numbers from `first` on.
template <int M, class R, int N>
TREFOIL_INLINE Vec<R, M> slice(const Vec<R, N>& x, int first) {
  using Result = Vec<R, M>;
  TREFOIL_EACH(Result, M, x[first + i]);
}

template <class R, int M, int N>
TREFOIL_INLINE Vec<R, M + N> concatenate(const Vec<R, M>& a, const Vec<R, N>& b) {
  using Result = Vec<R, M + N>;
  TREFOIL_EACH(Result, M + N, i < M ? a[i % M] : b[(i + N - M % N) % N]);
}

/// `mask ? a : b` for each lane.
template <class R, int N>
TREFOIL_INLINE Vec<R, N> select(Mask<width<R>> mask, const Vec<R, N>& a, const Vec<R, N>& b) {
  using Result = Vec<R, N>;
  TREFOIL_EACH(Result, N, (Cx<R>{select(mask, a[i].re, b[i].re), select(mask, a[i].im, b[i].im)}));
}

#undef TREFOIL_EACH

/// What a kernel adds to a sum. It is double, because the square of a float may not be one.
template <int L>
using Term = Cx<Simd<double, L>>;

/// |x|^2 for each lane, in double, with a zero imaginary part.
template <class R, int N>
TREFOIL_INLINE Term<width<R>> norm2(const Vec<R, N>& x) {
  Term<width<R>> squares{};
  TREFOIL_UNROLL
  for (int i = 0; i < N; ++i) {
    const auto z = convert<double>(x[i]);
    squares = {squares.re + z.re * z.re, squares.im + z.im * z.im};
  }
  return {squares.re + squares.im, Simd<double, width<R>>{}};
}

/// x^dagger y for each lane, in double. For two colour matrices that is tr (x^dagger y).
template <class R, int N>
TREFOIL_INLINE Term<width<R>> dot(const Vec<R, N>& x, const Vec<R, N>& y) {
  Term<width<R>> sum{};
  TREFOIL_UNROLL
  for (int i = 0; i < N; ++i) sum = add_conj_product(sum, convert<double>(x[i]), convert<double>(y[i]));
  return sum;
}

/// The same values. AMD's compiler computes them here, before any later load. Left alone, it starts more loads than it
/// has registers for.
template <class R, int N>
TREFOIL_INLINE Vec<R, N> settled(Vec<R, N> x) {
#if defined(__HIP_DEVICE_COMPILE__)
  TREFOIL_UNROLL
  for (int i = 0; i < N; ++i) asm volatile("" : "+v"(x[i].re), "+v"(x[i].im) : : "memory");
#endif
  return x;
}

}  // namespace trefoil::sdk
