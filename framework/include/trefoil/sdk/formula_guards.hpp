// The coordinates of a formula, and the compiler errors for two slips. On a CPU a formula computes several sites at
// once, so it cannot branch on a site, and a constant has to be given to every lane. Include formula.hpp.
#pragma once

#include <array>

#include "trefoil/sdk/algebra.hpp"

namespace trefoil::sdk {

/// Each has one instantiation, so a slip is reported once, and not for each direction and precision.
template <bool Slipped>
constexpr bool branch_on_site() {
  static_assert(!Slipped, "a formula cannot branch on a site; write sdk::select(condition, a, b)");
  return false;
}

template <bool Slipped>
constexpr bool bare_constant() {
  static_assert(!Slipped, "a formula cannot use a bare constant; write sdk::broadcast<R>(constant)");
  return false;
}

/// True or false for each of L sites. Combine conditions with &&, || and !, and use one with `select`.
template <int L>
struct Condition {
  Mask<L> mask;

  TREFOIL_INLINE explicit operator bool() const { return branch_on_site<(L > 0)>(); }

  TREFOIL_INLINE friend Condition operator!(Condition a) { return {!a.mask}; }
  TREFOIL_INLINE friend Condition operator&&(Condition a, Condition b) { return {a.mask && b.mask}; }
  TREFOIL_INLINE friend Condition operator||(Condition a, Condition b) { return {a.mask || b.mask}; }
};

/// An integer for each of L sites, with the arithmetic and the comparisons of an int.
template <int L>
struct PerSite {
  Int<L> lanes;

  TREFOIL_INLINE PerSite(int constant = 0) : lanes(broadcast<Int<L>>(constant)) {}

  TREFOIL_INLINE static PerSite of(Int<L> values) {
    PerSite result;
    result.lanes = values;
    return result;
  }

  TREFOIL_INLINE explicit operator bool() const { return branch_on_site<(L > 0)>(); }

  TREFOIL_INLINE PerSite& operator+=(PerSite other) { return *this = *this + other; }
  TREFOIL_INLINE friend PerSite operator+(PerSite a, PerSite b) { return of(a.lanes + b.lanes); }
  TREFOIL_INLINE friend PerSite operator-(PerSite a, PerSite b) { return of(a.lanes - b.lanes); }
  TREFOIL_INLINE friend PerSite operator*(PerSite a, PerSite b) { return of(a.lanes * b.lanes); }
  TREFOIL_INLINE friend PerSite operator/(PerSite a, PerSite b) { return of(a.lanes / b.lanes); }
  TREFOIL_INLINE friend PerSite operator%(PerSite a, PerSite b) { return of(a.lanes % b.lanes); }
  TREFOIL_INLINE friend PerSite operator&(PerSite a, PerSite b) { return of(a.lanes & b.lanes); }

  TREFOIL_INLINE friend Condition<L> operator==(PerSite a, PerSite b) { return {a.lanes == b.lanes}; }
  TREFOIL_INLINE friend Condition<L> operator!=(PerSite a, PerSite b) { return {a.lanes != b.lanes}; }
  TREFOIL_INLINE friend Condition<L> operator<(PerSite a, PerSite b) { return {a.lanes < b.lanes}; }
  TREFOIL_INLINE friend Condition<L> operator<=(PerSite a, PerSite b) { return {a.lanes <= b.lanes}; }
  TREFOIL_INLINE friend Condition<L> operator>(PerSite a, PerSite b) { return {a.lanes > b.lanes}; }
  TREFOIL_INLINE friend Condition<L> operator>=(PerSite a, PerSite b) { return {a.lanes >= b.lanes}; }
};

template <int L>
class SiteCoordinates {
 public:
  TREFOIL_INLINE SiteCoordinates(const std::array<Int<L>, 4>& x) : x_(x) {}
  TREFOIL_INLINE PerSite<L> operator[](int direction) const { return PerSite<L>::of(x_[direction]); }

 private:
  std::array<Int<L>, 4> x_;
};

/// An integer for each of the sites that R has a number for.
template <class R>
using SiteInteger = std::type_identity_t<PerSite<width<R>>>;

/// The global x, y, z and t of those sites, each as a SiteInteger. R is never deduced from it, so a kernel can pass
/// bare vectors.
template <class R>
using Coordinates = std::type_identity_t<SiteCoordinates<width<R>>>;

/// As a real number.
template <class R>
TREFOIL_INLINE R as_real(SiteInteger<R> n) {
  return convert<Element<R>>(n.lanes);
}

/// `condition ? a : b` for each site, for two values of R.
template <int L, Lanes R>
TREFOIL_INLINE auto select(Condition<L> condition, R a, R b) {
  if constexpr (width<R> == L) {
    return select(condition.mask, a, b);
  } else {
    bare_constant<(L > 0)>();
    return a;
  }
}

/// A plain number beside the numbers of several sites.
template <class T, class R>
concept BareBeside = Scalar<T> && !Scalar<R>;

template <class Factor, class R, int N>
requires BareBeside<Factor, R> TREFOIL_INLINE Vec<R, N>
operator*(const Factor& /*a*/, const Vec<R, N>& x) {
  bare_constant<BareBeside<Factor, R>>();
  return x;
}

template <class Factor, class R>
requires BareBeside<Factor, R> TREFOIL_INLINE Cx<R>
operator*(const Factor& /*a*/, const Cx<R>& z) {
  bare_constant<BareBeside<Factor, R>>();
  return z;
}

template <class Factor, class R, int N>
requires BareBeside<Factor, R> TREFOIL_INLINE Vec<R, N>
operator*(const Vec<R, N>& x, const Factor& a) { return a * x; }

template <class Factor, class R>
requires BareBeside<Factor, R> TREFOIL_INLINE Cx<R>
operator*(const Cx<R>& z, const Factor& a) { return a * z; }

template <int L, Lanes A, Lanes B>
requires(BareBeside<A, B> || BareBeside<B, A>) TREFOIL_INLINE auto select(Condition<L> /*condition*/, A a, B b) {
  bare_constant<(L > 0)>();
  if constexpr (Scalar<A>) {
    return b;
  } else {
    return a;
  }
}

/// The guards of spinor.hpp.
template <int Direction, class R, class Sign>
requires BareBeside<Sign, R> TREFOIL_INLINE Vec<R, 6> project(const Vec<R, 12>& /*psi*/, const Sign& /*s*/) {
  bare_constant<BareBeside<Sign, R>>();
  return {};
}

template <int Direction, class R, class Weight, class Sign>
requires(BareBeside<Weight, R> || BareBeside<Sign, R>) TREFOIL_INLINE
    void add_expanded(Vec<R, 12>& /*sum*/, Weight /*weight*/, const Vec<R, 6>& /*h*/, Sign /*s*/) {
  bare_constant<!Scalar<R>>();
}

}  // namespace trefoil::sdk
