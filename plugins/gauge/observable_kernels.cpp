// The clover's energy and charge, and the Polyakov loop. The formulas are in service/gauge_observables.hpp.
#include <numbers>

#include "exponential.hpp"
#include "staples.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/service/gauge_observables.hpp"

namespace trefoil {
namespace {

constexpr int plane_pairs = 3;
constexpr int pair_sums = 3;

/// An item is a parity, and a pair of planes with no direction in common: (xy, zt), (xz, ty) or (xt, yz). It stores
/// their share of energy + i charge and of the plaquette, and the spatial plane's plaquette + i energy.
struct CloverDensities {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  Neighbourhood around;
  sdk::BothParts<pair_sums> densities;

  /// The two leaves that hold the link from (0, 0) to (Step, 0), up to their TA, are -Step (C_+ - C_-) U^dagger.
  template <int Step>
  TREFOIL_INLINE static Generator two_leaves(const sdk::LinkPlane& p, LinkReal& traces) {
    const LinkMatrix above = staple<+1, Step>(p, p);
    const LinkMatrix below = staple<-1, Step>(p, p);
    const LinkMatrix back = oriented(p.along(std::min(Step, 0), 0, +1), -Step);
    if constexpr (Step > 0) traces = traces + dot(dagger(back), above).re;
    return generator_of(times(Step > 0 ? below - above : above - below, back));
  }

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const int pair = item % plane_pairs;
    const Link at = around.link(site, item / plane_pairs * dimensions);
    LinkReal first_traces{};
    LinkReal second_traces{};
    auto first = sdk::zero<LinkReal, 4>();  // F / i
    auto second = first;
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < 2; ++n) {
      const int d = n == 0 ? 0 : 1 + (pair + 1) % 3;
      const int e = n == 0 ? 1 + pair : 1 + (pair + 2) % 3;
      const sdk::LinkPlane p{around.links, at.spot, around.surroundings.axis(at.point, d),
                             around.surroundings.axis(at.point, e)};
      first = second;
      first_traces = second_traces;
      second_traces = LinkReal{};
      second = two_leaves<+1>(p, second_traces);
      second = constant(0.25) * (second + two_leaves<-1>(p, second_traces));
    }
    constexpr double pi = std::numbers::pi;
    const LinkReal first_energy = trace_of_product(first, first);
    const LinkReal second_energy = trace_of_product(second, second);
    const LinkReal charge = trace_of_product(first, second) * (-1 / (4 * pi * pi));
    sdk::Vec<LinkReal, pair_sums> shares = {{{first_energy + second_energy, charge},
                                             {(first_traces + second_traces) * (1.0 / 18), LinkReal{}},
                                             {first_traces * (1.0 / 9), first_energy}}};
    if (pair == 2) shares[2] = {second_traces * (1.0 / 9), second_energy};
    densities.parts[at.part].store(at.site, shares, pair);
  }
};

/// An item is 3 t + the number within each pair's share, and a site counts within one part of the slice t.
struct SumBySlice {
  static constexpr int lanes = 1;

  sdk::BothParts<1> densities;
  int slice;

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int item) const {
    const sdk::Site<1> place{item / pair_sums * slice + site.index};
    sdk::Term<1> sum{};
    TREFOIL_UNROLL
    for (int n = 0; n < 2 * plane_pairs; ++n)
      sum = sum + densities.parts[n % 2].load(place, n / 2 * pair_sums + item % pair_sums)[0];
    return sum;
  }
};

/// For each line along d: head = (the product of this rank's links) tail. It returns the trace.
struct ExtendLines {
  static constexpr int lanes = 1;
  using Matrix = sdk::ColourMatrix<double>;

  sdk::Geometry geometry;
  Links links;
  int d;
  Matrix* head;
  const Matrix* tail;  ///< Null stands for 1.

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> line, int /*item*/) const {
    const int stride = geometry.stride[d];
    const int start = line.index % stride + line.index / stride * stride * geometry.extent[d];
    const int first_part = geometry.part_of(geometry.point_at<1>(start));
    auto product = sdk::zero<double, 9>();
    product[0].re = product[4].re = product[8].re = 1;
    if (tail != nullptr) product = tail[line.index];
    for (int x = geometry.extent[d] - 1; x >= 0; --x) {
      product = multiply(links.parts[(first_part + x) % 2].load(sdk::Site<1>{(start + x * stride) / 2}, d), product);
    }
    head[line.index] = product;
    return trace(product);
  }
};

class SdkGaugeObservables final : public GaugeObservables {
 public:
  CloverSums clover_sums(const Field& links) const override {
    const Lattice& lattice = links.lattice();
    const Field densities({links.space().backend, links.space().lattice, pair_sums * plane_pairs});
    {
      const BorderedField bordered = with_border(links, 1);
      sdk::for_each(links.backend(), {lattice.sites_in(0)}, 2 * plane_pairs,
                    CloverDensities{{lattice, bordered, dimensions}, sdk::BothParts<pair_sums>(densities)});
    }
    const int times = lattice.local()[time_direction];
    const int slice = lattice.sites_in(0) / times;
    const sdk::Sum<1> sum(links.space().backend, pair_sums * times, 1, {slice, 0});
    sdk::for_each(links.backend(), {slice}, pair_sums * times, SumBySlice{sdk::BothParts<1>(densities), slice},
                  sum.partials(0));

    std::vector<Complex> slices(pair_sums * lattice.global()[time_direction]);
    std::ranges::copy(sum.finish().read(), slices.begin() + pair_sums * lattice.origin()[time_direction]);
    lattice.communicator().sum({reinterpret_cast<double*>(slices.data()), 2 * slices.size()});
    CloverSums sums;
    for (std::size_t n = 0; n < slices.size(); n += pair_sums) {
      sums.energy.push_back(slices[n].real());
      sums.charge.push_back(slices[n].imag());
      sums.plaquette.push_back(slices[n + 1].real());
      sums.spatial_plaquette.push_back(slices[n + 2].real());
      sums.spatial_energy.push_back(slices[n + 2].imag());
    }
    return sums;
  }

  /// The lines grow backwards, by one rank at a time. In the end, each rank has the whole loops that start on it.
  Complex polyakov_loop(const Field& links, int d) const override {
    const Lattice& lattice = links.lattice();
    const auto& backend = links.space().backend;
    const int lines = static_cast<int>(volume(lattice.local()) / lattice.local()[d]);
    const Buffer head(backend, lines * sizeof(ExtendLines::Matrix));
    const Buffer tail(backend, head.size());
    const sdk::Sum<1> sum(backend, 1, 1, {lines, 0});
    ExtendLines kernel{sdk::Geometry(lattice), Links(links), d, head.as<ExtendLines::Matrix>(), nullptr};
    for (int ranks = 1; ranks < lattice.grid()[d]; ++ranks) {
      sdk::for_each(*backend, {lines}, 1, kernel);
      HaloExchange(backend, lattice, head, tail, {Face{d, -1, 0, head.size()}}).finish();
      kernel.tail = tail.as<ExtendLines::Matrix>();
    }
    sdk::for_each(*backend, {lines}, 1, kernel, sum.partials(0));
    const Scalars total = sum.finish();
    total.sum_over(lattice.communicator());
    return total.read().front() / (3.0 * lines * lattice.communicator().size());
  }
};

TREFOIL_SERVICE(GaugeObservables::service, SdkGaugeObservables);

}  // namespace
}  // namespace trefoil
