// The kernels of service/contractions.hpp. A projection sums over z first, once for each n_z that occurs. That leaves
// a small plane for each momentum to sum over.
#include <algorithm>

#include "trefoil/core/plugin.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/view.hpp"
#include "trefoil/service/contractions.hpp"
#include "waves.hpp"

namespace trefoil::hadrons {
namespace {

using sdk::Cx;
using sdk::Site;
using Colours = sdk::BatchView<sdk::Double, 3>;

constexpr int spins = 4;
constexpr int entries = spins * spins;
constexpr int site_lanes = sdk::lanes_for<sdk::Double>;
using R = sdk::Simd<double, site_lanes>;

/// density_{alpha beta} = sum_k sum_colour right[k]_alpha left[k]_beta^*
struct OuterProducts {
  static constexpr int lanes = site_lanes;

  sdk::View<sdk::Double, entries> density;
  sdk::BatchView<sdk::Double, 12> left, right;
  int fields;
  bool adds;

  TREFOIL_INLINE void operator()(Site<lanes> site, int /*item*/) const {
    auto sum = adds ? density.load(site) : sdk::zero<R, entries>();
    TREFOIL_KEEP_LOOP
    for (int k = 0; k < fields; ++k) {
      const auto l = left[k].load(site);
      const auto r = right[k].load(site);
      TREFOIL_UNROLL
      for (int n = 0; n < 3 * entries; ++n) {
        const int entry = n % entries;
        const int colour = n / entries;
        sum[entry] = add_conj_product(sum[entry], l[3 * (entry % spins) + colour], r[3 * (entry / spins) + colour]);
      }
    }
    density.store(site, sum);
  }
};

/// planes[wave][t][entry][x, y] = sum_z waves[wave][z] density_entry(x, y, z, t). A site is x, y and t, and an item is
/// a row of the density and a wave.
struct SumOverZ {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;

  sdk::Geometry geometry;
  sdk::View<sdk::Double, spins> density[2];
  const Cx<double>* waves;
  int wave_count;
  Cx<double>* planes;

  TREFOIL_INLINE void operator()(Site<1> site, int item) const {
    const int row = item / wave_count;
    const int wave = item % wave_count;
    const int plane = geometry.stride[2];
    const int t = site.index / plane;
    const int xy = site.index % plane;
    auto point = geometry.point_at<1>(t * geometry.stride[time_direction] + xy);
    auto sum = sdk::zero<double, spins>();
    for (int z = 0; z < geometry.extent[2]; ++z, point = geometry.neighbour(point, 2, +1)) {
      sum = add_product(sum, waves[wave * geometry.extent[2] + z],
                        density[geometry.part_of(point)].load(geometry.place(point), row));
    }
    const std::size_t first = (std::size_t{1} * wave * geometry.extent[time_direction] + t) * entries + spins * row;
    TREFOIL_UNROLL
    for (int i = 0; i < spins; ++i) planes[(first + i) * plane + xy] = sum[i];
  }
};

/// The terms of the sum over x and y. An item is [momentum][t][entry].
struct SumOverPlane {
  static constexpr int lanes = 1;

  sdk::Geometry geometry;
  const Cx<double>* planes;
  const Cx<double>* waves;  ///< [momentum][x, and then y]
  const int* z_waves;       ///< By momentum.

  TREFOIL_INLINE sdk::Term<1> operator()(Site<1> site, int item) const {
    const int per_momentum = geometry.extent[time_direction] * entries;
    const int momentum = item / per_momentum;
    const std::size_t plane = std::size_t{1} * z_waves[momentum] * per_momentum + item % per_momentum;
    const Cx<double>* wave = waves + momentum * (geometry.extent[0] + geometry.extent[1]);
    const auto point = geometry.point_at<1>(site.index);
    return wave[point.x[0]] * wave[geometry.extent[0] + point.x[1]] * planes[plane * geometry.stride[2] + site.index];
  }
};

struct StoredTerm {
  SpinPair a, b;
  Cx<double> weight;
};

/// For cyclic a', b', c', the column c' of eps eps A B is A_a' x B_b' - A_b' x B_a', with cross products of columns.
/// An item is 4 sink + source of the result.
struct Diquarks {
  static constexpr int lanes = site_lanes;
  static constexpr bool items_share_data = true;
  using Vector = sdk::Vec<R, 3>;

  Colours out, a, b;
  const StoredTerm* terms;
  std::array<int, entries + 1> first_terms;

  TREFOIL_INLINE void operator()(Site<lanes> site, int item) const {
    Vector sum[3] = {sdk::zero<R, 3>(), sdk::zero<R, 3>(), sdk::zero<R, 3>()};
    TREFOIL_KEEP_LOOP
    for (int n = first_terms[item]; n < first_terms[item + 1]; ++n) {
      const StoredTerm term = terms[n];
      Vector p[3];
      Vector q[3];
      TREFOIL_UNROLL
      for (int c = 0; c < 3; ++c) {
        p[c] = sdk::broadcast<R>(term.weight) * a[3 * term.a.source + c].load(site, term.a.sink);
        q[c] = b[3 * term.b.source + c].load(site, term.b.sink);
      }
      TREFOIL_UNROLL
      for (int c = 0; c < 3; ++c) {
        add_cross(sum[c], p[(c + 1) % 3], q[(c + 2) % 3]);
        add_cross(sum[c], q[(c + 1) % 3], p[(c + 2) % 3]);
      }
    }
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      out[3 * (item % spins) + c].store(site, {{conj(sum[c][0]), conj(sum[c][1]), conj(sum[c][2])}}, item / spins);
    }
  }

  TREFOIL_INLINE static void add_cross(Vector& sum, const Vector& u, const Vector& v) {
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      sum[c] = subtract_product(add_product(sum[c], u[(c + 1) % 3], v[(c + 2) % 3]), u[(c + 2) % 3], v[(c + 1) % 3]);
    }
  }
};

template <class T>
Buffer on_device(const std::shared_ptr<Backend>& backend, const std::vector<T>& values) {
  Buffer buffer(backend, values.size() * sizeof(T));
  if (!values.empty()) backend->copy_bytes(buffer.data(), values.data(), buffer.size());
  return buffer;
}

/// The tables and buffers of one call of `bilinears`. The buffers take their memory only when it runs.
class Projector {
 public:
  Projector(const Space& space, const Projection& projection)
      : geometry_(*space.lattice),
        density_({space.backend, space.lattice, entries}),
        items_(static_cast<int>(projection.momenta.size()) * times() * entries),
        sum_(space.backend, items_, 1, {plane(), 0}) {
    std::vector<double> distinct;
    for (const auto& n : projection.momenta) {
      for (const int d : {0, 1}) append_wave(xy_waves_, *space.lattice, d, -n[d], projection.origin);
      z_numbers_.push_back(static_cast<int>(std::ranges::find(distinct, n[2]) - distinct.begin()));
      if (z_numbers_.back() < std::ssize(distinct)) continue;
      distinct.push_back(n[2]);
      append_wave(z_waves_, *space.lattice, 2, -n[2], projection.origin);
    }
    planes_ = Buffer(space.backend, distinct.size() * times() * entries * plane() * sizeof(Complex));
  }

  const Field& density() const { return density_; }
  std::size_t table_bytes() const {
    return (xy_waves_.size() + z_waves_.size()) * sizeof(Complex) + z_numbers_.size() * sizeof(int);
  }

  /// This rank's [momentum][local t][entry].
  std::vector<Complex> project() const {
    const auto& backend = density_.space().backend;
    const Buffer z_waves = on_device(backend, z_waves_);
    const Buffer xy_waves = on_device(backend, xy_waves_);
    const Buffer z_numbers = on_device(backend, z_numbers_);
    const SumOverZ over_z{geometry_,
                          {sdk::view<sdk::Double, spins>(density_, 0), sdk::view<sdk::Double, spins>(density_, 1)},
                          z_waves.as<Cx<double>>(),
                          static_cast<int>(z_waves_.size()) / geometry_.extent[2],
                          planes_.as<Cx<double>>()};
    sdk::for_each(*backend, {plane() * times()}, spins * over_z.wave_count, over_z);
    const SumOverPlane over_plane{geometry_, over_z.planes, xy_waves.as<Cx<double>>(), z_numbers.as<int>()};
    sdk::for_each(*backend, {plane()}, items_, over_plane, sum_.partials(0));
    return sum_.finish().read();
  }

 private:
  int plane() const { return geometry_.stride[2]; }
  int times() const { return geometry_.extent[time_direction]; }

  sdk::Geometry geometry_;
  Field density_;
  int items_;
  sdk::Sum<1> sum_;
  Buffer planes_;
  std::vector<Complex> xy_waves_, z_waves_;
  std::vector<int> z_numbers_;
};

Space spinors_like(Fields fields) { return {fields.space().backend, fields.space().lattice, 12}; }

class SdkContractionKernels final : public ContractionKernels {
 public:
  std::vector<SpinBlock> bilinears(Fields left, Fields right, const Projection& projection) const override {
    for (const Fields fields : {left, right}) require_space(fields, spinors_like(left), left.size());
    const Lattice& lattice = *left.space().lattice;
    const Projector projector(left.space(), projection);
    sdk::for_each_chunk(left.size(), [&](sdk::Chunk chunk) {
      for (int part = 0; part < lattice.parts(); ++part) {
        const OuterProducts kernel{sdk::view<sdk::Double, entries>(projector.density(), part),
                                   {left, chunk, part},
                                   {right, chunk, part},
                                   chunk.count,
                                   chunk.first > 0};
        sdk::for_each(*left.space().backend, {lattice.sites_in(part)}, 1, kernel);
      }
    });
    const std::vector<Complex> mine = projector.project();
    const std::size_t local_times = lattice.local()[time_direction];
    const std::size_t times = lattice.global()[time_direction];
    std::vector<SpinBlock> blocks(projection.momenta.size() * times);
    for (std::size_t n = 0; n * entries < mine.size(); ++n) {
      const std::size_t t = n % local_times + lattice.origin()[time_direction];
      std::copy_n(&mine[n * entries], entries, blocks[n / local_times * times + t].begin());
    }
    lattice.communicator().sum({reinterpret_cast<double*>(blocks.data()), 2 * entries * blocks.size()});
    return blocks;
  }

  std::size_t bilinears_workspace(const Space& space, const Projection& projection) const override {
    const std::size_t others = space.backend->pool().declared();
    const Projector projector(space, projection);
    return space.backend->pool().declared() - others + projector.table_bytes();
  }

  void diquarks(Fields out, Fields a, Fields b, std::span<const DiquarkTerm> terms) const override {
    constexpr sdk::Chunk all{0, 12};
    for (const Fields fields : {out, a, b}) require_space(fields, spinors_like(out), all.count);
    std::vector<StoredTerm> sorted;
    std::array<int, entries + 1> first_terms{};
    for (int item = 0; item < entries; ++item) {
      for (const DiquarkTerm& term : terms) {
        if (term.out != SpinPair{item / spins, item % spins}) continue;
        sorted.push_back({term.a, term.b, {term.weight.real(), term.weight.imag()}});
      }
      first_terms[item + 1] = static_cast<int>(sorted.size());
    }
    const Buffer table = on_device(out.space().backend, sorted);
    const Lattice& lattice = *out.space().lattice;
    for (int part = 0; part < lattice.parts(); ++part) {
      const Diquarks kernel{{out, all, part}, {a, all, part}, {b, all, part}, table.as<StoredTerm>(), first_terms};
      sdk::for_each(*out.space().backend, {lattice.sites_in(part)}, entries, kernel);
    }
  }
};

TREFOIL_SERVICE(ContractionKernels::service, SdkContractionKernels);

}  // namespace
}  // namespace trefoil::hadrons
