// An item is one group of components of one field.
#include "kernels.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"

namespace trefoil {
namespace {

using sdk::BatchView;
using sdk::Chunk;
using sdk::Coefficients;
using sdk::Simd;
using sdk::Site;
using sdk::Term;

/// Kernels compute in the finest of their formats.
template <class A, class B>
using Finer = std::common_type_t<typename A::Real, typename B::Real>;

/// y = a x + b y, returning |y|^2 if asked.
template <class X, class Y, int N>
struct Axpby {
  static constexpr int lanes = sdk::lanes_for<X, Y>;
  using R = Simd<Finer<X, Y>, lanes>;

  Coefficients a, b;
  BatchView<X, N> x;
  BatchView<Y, N> y;
  bool reads_y, wants_norm;

  TREFOIL_INLINE Term<lanes> operator()(Site<lanes> site, int item) const {
    const int field = item / x.groups;
    const int group = item % x.groups;
    auto sum = a.get<R>(field) * sdk::convert<Finer<X, Y>>(x[field].load(site, group));
    if (reads_y) sum = add_product(sum, b.get<R>(field), sdk::convert<Finer<X, Y>>(y[field].load(site, group)));
    y[field].store(site, sdk::convert<typename Y::Real>(sum), group);
    return wants_norm ? norm2(sum) : Term<lanes>{};
  }
};

/// x += a p, and then p = r + b p.
template <class P, class X, int N>
struct AxpyXpby {
  static constexpr int lanes = sdk::lanes_for<P, X>;

  Coefficients a, b;
  BatchView<P, N> p, r;
  BatchView<X, N> x;

  TREFOIL_INLINE void operator()(Site<lanes> site, int item) const {
    const int field = item / x.groups;
    const int group = item % x.groups;
    const auto old_p = p[field].load(site, group);
    const auto new_p = add_product(r[field].load(site, group), b.get<Simd<typename P::Real, lanes>>(field), old_p);
    const auto new_x = add_product(x[field].load(site, group), a.get<Simd<typename X::Real, lanes>>(field),
                                   sdk::convert<typename X::Real>(old_p));
    p[field].store(site, new_p, group);
    x[field].store(site, new_x, group);
  }
};

/// For each r_k in turn, p = r_k + beta_k p and x += alpha_k p. The pairs of p and x are the faster index of the items,
/// so all but the first find r_k in the cache.
template <class F, int N>
struct DeferredSteps {
  using Fine = sdk::Floating<typename F::Real>;
  using R = Simd<typename F::Real, sdk::lanes_for<F>>;
  static constexpr int lanes = sdk::lanes_for<F>;
  static constexpr bool items_share_data = true;
  static constexpr int most_pairs = 8;  ///< The coefficients of so many fit a kernel's arguments.
  static_assert(most_deferred_steps <= sdk::batch_limit);

  BatchView<F, N> r;
  BatchView<Fine, N> p, x;
  int steps, pairs;
  typename F::Real beta[most_pairs * most_deferred_steps] = {};
  typename F::Real alpha[most_pairs * most_deferred_steps] = {};

  TREFOIL_INLINE void operator()(Site<lanes> site, int item) const {
    const int pair = item % pairs;
    const int group = item / pairs;
    auto direction = p[pair].load(site, group);
    auto sum = sdk::zero<R, N>();  // Added to x at the end, which rounds x once.
    for (int k = 0; k < steps; ++k) {
      direction =
          r[k].template load<sdk::Reuse::later>(site, group) + sdk::broadcast<R>(beta[pair * steps + k]) * direction;
      sum = sum + sdk::broadcast<R>(alpha[pair * steps + k]) * direction;
    }
    p[pair].store(site, direction, group);
    x[pair].store(site, x[pair].load(site, group) + sum, group);
  }
};

/// x^dagger y, or |x|^2.
template <class F, int N>
struct Dot {
  static constexpr int lanes = sdk::lanes_for<F>;

  BatchView<F, N> x, y;
  bool is_norm;

  TREFOIL_INLINE Term<lanes> operator()(Site<lanes> site, int item) const {
    const int field = item / x.groups;
    const int group = item % x.groups;
    const auto& left = x[field].template borrow<sdk::Reuse::later>(site, group);
    return is_norm ? norm2(left) : dot(left, y[field].template borrow<sdk::Reuse::later>(site, group));
  }
};

/// basis_i^dagger y. The fields of y repeat, so all but the first read of a site come from the cache.
template <class F, int N>
struct BasisDot : Dot<F, N> {
  static constexpr bool items_share_data = true;
};

/// y = sum_i a_i basis_i + b y, returning |y|^2, for one y and one chunk of its basis. An item is a group.
template <class X, class Y, int N>
struct Combine {
  static constexpr int lanes = sdk::lanes_for<X, Y>;
  using R = Simd<typename Y::Real, lanes>;

  Coefficients a, b;
  BatchView<X, N> basis;
  sdk::View<Y, N> y;
  int count;
  bool reads_y;

  TREFOIL_INLINE Term<lanes> operator()(Site<lanes> site, int group) const {
    auto sum = sdk::zero<R, N>();
    if (reads_y) sum = b.get<R>(0) * y.load(site, group);
    for (int i = 0; i < count; ++i) {
      const auto term = basis[i].template load<sdk::Reuse::later>(site, group);
      sum = add_product(sum, a.get<R>(i), sdk::convert<typename Y::Real>(term));
    }
    y.store(site, sum, group);
    return norm2(sum);
  }
};

/// sum over sites of |r(site)|^2 / |x(site)|^2, for the heavy-quark residual. A site where x = 0 counts as 1.
template <class F, int N>
struct SiteRatio {
  static constexpr int lanes = sdk::lanes_for<F>;
  using D = Simd<double, lanes>;

  sdk::View<F, N> r, x;

  TREFOIL_INLINE Term<lanes> operator()(Site<lanes> site, int /*item*/) const {
    D rr{};
    D xx{};
    for (int group = 0; group < x.groups; ++group) {
      rr += norm2(r.load(site, group)).re;
      xx += norm2(x.load(site, group)).re;
    }
    return {xx == 0 ? sdk::broadcast<D>(1) : rr / xx, D{}};
  }
};

/// x(site) = 0 unless sum_d floor(site_d / block_d) has the parity `colour`: the chessboard of Schwarz blocks.
template <class F, int N>
struct KeepBlocks {
  static constexpr int lanes = sdk::lanes_for<F>;
  using R = Simd<typename F::Real, lanes>;

  sdk::Geometry geometry;
  sdk::Divisor by_block[4];
  BatchView<F, N> x;
  int part, colour;

  TREFOIL_INLINE void operator()(Site<lanes> site, int item) const {
    const auto point = geometry.point(site, part);
    sdk::Int<lanes> blocks{};
    TREFOIL_UNROLL
    for (int d = 0; d < 4; ++d) blocks += by_block[d].quotient(point.x[d] + geometry.origin[d]);
    const auto field = x[item / x.groups];
    const R weight = sdk::convert<typename F::Real>((blocks + colour + 1) & 1);
    field.store(site, weight * field.load(site, item % x.groups), item % x.groups);
  }
};

/// C(t) = sum over the slice t of x^dagger y. Its sites are the positions within a slice, and its items the times.
template <class F, int N>
struct DotByTime {
  static constexpr int lanes = 1;

  sdk::Geometry geometry;
  sdk::View<F, N> x[2], y[2];

  TREFOIL_INLINE Term<1> operator()(Site<1> position, int time) const {
    const auto point = geometry.point_at<1>(time * geometry.stride[time_direction] + position.index);
    const int part = geometry.part_of(point);
    const auto site = geometry.place(point);
    Term<1> sum{};
    for (int group = 0; group < x[0].groups; ++group)
      sum = sum + dot(x[part].load(site, group), y[part].load(site, group));
    return sum;
  }
};

/// Launches `make_kernel(chunk, part)` over a batch; returns the sum for each field, if asked to.
template <class MakeKernel>
std::optional<Scalars> run(Fields batch, bool summed, const MakeKernel& make_kernel) {
  using Kernel = decltype(make_kernel(Chunk{}, 0));
  const Space& space = batch.space();
  const int groups = sdk::group_count(space.components);
  std::optional<sdk::Sum<Kernel::lanes>> sum;
  if (summed) sum.emplace(space, batch.size(), groups);
  sdk::for_each_chunk(batch.size(), [&](Chunk chunk) {
    for (int part = space.first_part(); part < space.end_part(); ++part) {
      sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, chunk.count * groups, make_kernel(chunk, part),
                    sum ? sum->partials(part, chunk.first) : sdk::Partials{});
    }
  });
  return sum ? std::optional(sum->finish()) : std::nullopt;
}

std::optional<Scalars> run_axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y, bool summed) {
  return sdk::with_layout(x.space(), [&]<class X, int N>(sdk::View<X, N>) {
    return sdk::with_format(y.space().precision, [&]<class Y>(Y) {
      return run(y, summed, [&](Chunk chunk, int part) {
        return Axpby<X, Y, N>{{a, chunk}, {b, chunk}, {x, chunk, part}, {y, chunk, part}, !b.is(0), summed};
      });
    });
  });
}

Scalars run_dot(Fields x, Fields y, bool is_norm) {
  return *sdk::with_layout(x.space(), [&]<class F, int N>(sdk::View<F, N>) {
    return run(x, true, [&](Chunk chunk, int part) { return Dot<F, N>{{x, chunk, part}, {y, chunk, part}, is_norm}; });
  });
}

/// A basis that is longer than a chunk is added in several passes, and the last one sums |y|^2.
template <class X, class Y, int N>
Scalars run_combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y) {
  using Kernel = Combine<X, Y, N>;
  const Space& space = y.space();
  const int groups = sdk::group_count(space.components);
  const auto length = static_cast<int>(basis.size() / y.size());
  const sdk::Sum<Kernel::lanes> sum(space, y.size(), groups);
  for (int field = 0; field < static_cast<int>(y.size()); ++field) {
    sdk::for_each_chunk(length, [&](Chunk within) {
      const Chunk chunk{field * length + within.first, within.count};
      const bool first = within.first == 0;
      const bool last = within.first + within.count == length;
      const Coefficients scale(first ? b : Coefficient(1.0), {field, 1});
      for (int part = space.first_part(); part < space.end_part(); ++part) {
        const Kernel kernel{
            {a, chunk}, scale, {basis, chunk, part}, sdk::view<Y, N>(y[field], part), chunk.count, !first || !b.is(0)};
        sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, groups, kernel,
                      last ? sum.partials(part, field) : sdk::Partials{});
      }
    });
  }
  return sum.finish();
}

class SdkBlas final : public BlasKernels {
 public:
  void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const override {
    run_axpby(a, x, b, y, false);
  }

  Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const override {
    return *run_axpby(a, x, b, y, true);
  }

  void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b) const override {
    sdk::with_layout(p.space(), [&]<class P, int N>(sdk::View<P, N>) {
      sdk::with_format(x.space().precision, [&]<class X>(X) {
        if constexpr (X::precision >= P::precision) {
          run(p, false, [&](Chunk chunk, int part) {
            return AxpyXpby<P, X, N>{{a, chunk}, {b, chunk}, {p, chunk, part}, {r, chunk, part}, {x, chunk, part}};
          });
        }
      });
    });
  }

  void take_deferred_steps(Fields r, std::span<const double> beta, Fields p, std::span<const double> alpha,
                           Fields x) const override {
    const Space& space = r.space();
    const auto steps = static_cast<int>(r.size());
    sdk::with_layout(space, [&]<class F, int N>(sdk::View<F, N>) {
      using Kernel = DeferredSteps<F, N>;
      for (int first = 0; first < std::ssize(p); first += Kernel::most_pairs) {
        const Chunk pairs{first, std::min(int{Kernel::most_pairs}, static_cast<int>(p.size()) - first)};
        for (int part = space.first_part(); part < space.end_part(); ++part) {
          Kernel kernel{{r, {0, steps}, part}, {p, pairs, part}, {x, pairs, part}, steps, pairs.count};
          std::copy_n(&beta[first * r.size()], pairs.count * steps, kernel.beta);
          std::copy_n(&alpha[first * r.size()], pairs.count * steps, kernel.alpha);
          sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, pairs.count * kernel.r.groups, kernel);
        }
      }
    });
  }

  Scalars norm2(Fields x) const override { return run_dot(x, x, true); }
  Scalars dot(Fields x, Fields y) const override { return run_dot(x, y, false); }

  Scalars dots(Fields basis, Fields y) const override {
    return *sdk::with_layout(y.space(), [&]<class F, int N>(sdk::View<F, N>) {
      return run(y, true, [&](Chunk chunk, int part) {
        return BasisDot<F, N>{{{basis, chunk, part}, {y, chunk, part}, false}};
      });
    });
  }

  Scalars combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y) const override {
    std::optional<Scalars> norms;
    sdk::with_layout(basis.space(), [&]<class X, int N>(sdk::View<X, N>) {
      sdk::with_format(y.space().precision, [&]<class Y>(Y) {
        if constexpr (Y::precision >= X::precision) norms = run_combine<X, Y, N>(a, basis, b, y);
      });
    });
    return norms.value();
  }

  Scalars site_ratios(const Field& r, const Field& x) const override {
    const Space& space = x.space();
    return sdk::with_layout(space, [&]<class F, int N>(sdk::View<F, N>) {
      const sdk::Sum<SiteRatio<F, N>::lanes> sum(space, 1, 1);
      for (int part = space.first_part(); part < space.end_part(); ++part) {
        const SiteRatio<F, N> kernel{sdk::view<F, N>(r, part), sdk::view<F, N>(x, part)};
        sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, 1, kernel, sum.partials(part));
      }
      return sum.finish();
    });
  }

  void keep_blocks(Fields x, const Coordinate& block, Parity colour) const override {
    const sdk::Geometry geometry(*x.space().lattice);
    sdk::with_layout(x.space(), [&]<class F, int N>(sdk::View<F, N>) {
      run(x, false, [&](Chunk chunk, int part) {
        return KeepBlocks<F, N>{
            geometry,
            {sdk::Divisor(block[0]), sdk::Divisor(block[1]), sdk::Divisor(block[2]), sdk::Divisor(block[3])},
            {x, chunk, part},
            part,
            static_cast<int>(colour)};
      });
    });
  }

  Scalars dot_by_time(const Field& x, const Field& y) const override {
    const sdk::Geometry geometry(x.lattice());
    const int slice = geometry.stride[time_direction];
    const int times = geometry.extent[time_direction];
    const sdk::Sum<1> sum(x.space().backend, times, 1, {slice, 0});
    sdk::with_layout(x.space(), [&]<class F, int N>(sdk::View<F, N>) {
      const DotByTime<F, N> kernel{
          geometry, {sdk::view<F, N>(x, 0), sdk::view<F, N>(x, 1)}, {sdk::view<F, N>(y, 0), sdk::view<F, N>(y, 1)}};
      sdk::for_each(x.backend(), {slice}, times, kernel, sum.partials(0));
    });
    return sum.finish();
  }
};

}  // namespace

const BlasKernels& sdk_blas_kernels() {
  static const SdkBlas stateless;
  return stateless;
}

}  // namespace trefoil
