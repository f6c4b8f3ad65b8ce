// An item is one group of components of one field.
#include "kernels.hpp"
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

template <class F, int N>
struct Dot {
  static constexpr int lanes = sdk::lanes_for<F>;

  BatchView<F, N> x, y;
  bool is_norm;

  TREFOIL_INLINE Term<lanes> operator()(Site<lanes> site, int item) const {
    const int field = item / x.groups;
    const int group = item % x.groups;
    const auto left = x[field].load(site, group);
    return is_norm ? norm2(left) : dot(left, y[field].load(site, group));
  }
};

/// Its sites are the positions within a time slice, and its items the times.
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

  Scalars norm2(Fields x) const override { return run_dot(x, x, true); }
  Scalars dot(Fields x, Fields y) const override { return run_dot(x, y, false); }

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
