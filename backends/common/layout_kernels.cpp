// These kernels take one site at a time, because they cross parities and tiles. An item is a group of components.
#include "kernels.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil {
namespace {

using sdk::Cx;
using sdk::Site;

/// Both parts of a field, addressed by coordinates or in the order of a host array.
template <class F, int N>
struct WholeField {
  using Values = sdk::Vec<typename F::Real, N>;

  explicit WholeField(const Field& field)
      : geometry(field.lattice()),
        parts{sdk::view<F, N>(field, 0), sdk::view<F, N>(field, 1)},
        only_part(field.space().sites == Sites::all ? -1 : field.space().first_part()),
        components(field.space().components) {}

  TREFOIL_INLINE sdk::Point<1> host_point(int n) const {
    return only_part < 0 ? geometry.point_at<1>(n) : geometry.point(Site<1>{n}, only_part);
  }

  TREFOIL_INLINE Values load(const sdk::Point<1>& point, int group) const {
    return parts[geometry.part_of(point)].load(geometry.place(point), group);
  }

  TREFOIL_INLINE void store(const sdk::Point<1>& point, const Values& values, int group) const {
    parts[geometry.part_of(point)].store(Site<1>{geometry.place(point).indices}, values, group);
  }

  sdk::Geometry geometry;
  sdk::View<F, N> parts[2];
  int only_part;
  int components;
};

/// plain[n][c] = field_c(site first_site + n in lexicographic order), or the reverse.
template <class F, int N>
struct Transpose {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;

  WholeField<F, N> field;
  Cx<double>* plain;
  int first_site;
  bool into_field;

  TREFOIL_INLINE void operator()(Site<1> n, int group) const {
    const auto point = field.host_point(first_site + n.index);
    Cx<double>* mine = plain + std::size_t{1} * n.index * field.components + group * N;
    const int count = field.components - group * N;
    typename WholeField<F, N>::Values values{};
    if (!into_field) values = field.load(point, group);
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count && into_field) values[i] = sdk::convert<typename F::Real>(mine[i]);
      if (i < count && !into_field) mine[i] = sdk::convert<double>(values[i]);
    }
    if (into_field) field.store(point, values, group);
  }
};

/// to(to_origin + x) = from(from_origin + x), for each x in the box.
template <class F, int N>
struct CopyBox {
  static constexpr int lanes = 1;

  sdk::Geometry box;
  WholeField<F, N> to, from;
  Coordinate to_origin, from_origin;

  TREFOIL_INLINE void operator()(Site<1> n, int group) const {
    const auto point = box.point_at<1>(n.index);
    to.store(to.geometry.embed(point, to_origin), from.load(from.geometry.embed(point, from_origin), group), group);
  }
};

TREFOIL_NOINLINE Cx<double> gaussian(RandomStream stream, std::uint64_t site, int draw) {
  const std::array<double, 2> pair = gaussian_pair(stream, site, draw);
  return {pair[0], pair[1]};
}

/// field_c(x) = gaussian(stream, global position of x, c), which does not depend on the process grid.
template <class F, int N>
struct FillGaussian {
  static constexpr int lanes = 1;

  WholeField<F, N> field;
  RandomStream stream;

  TREFOIL_INLINE void operator()(Site<1> n, int group) const {
    const auto point = field.host_point(n.index);
    const std::uint64_t site = field.geometry.global_position(point);
    typename WholeField<F, N>::Values values{};
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      const int component = group * N + i;
      if (component < field.components) values[i] = sdk::convert<typename F::Real>(gaussian(stream, site, component));
    }
    field.store(point, values, group);
  }
};

/// A device takes a host array through a staging buffer of bounded size.
void transpose(const Field& field, std::span<Complex> values, std::int64_t first_site, bool into_field) {
  constexpr std::size_t staged_values = std::size_t{1} << 21U;
  const Space& space = field.space();
  Backend& backend = field.backend();
  const std::size_t batch = std::max<std::size_t>(1, staged_values / space.components) * space.components;
  const Buffer staging(space.backend,
                       backend.uses_host_memory() ? 0 : std::min(batch, values.size()) * sizeof(Complex));
  for (std::size_t done = 0; done < values.size(); done += batch) {
    const std::span<Complex> piece = values.subspan(done, std::min(batch, values.size() - done));
    const bool staged = staging.size() > 0;
    if (staged && into_field) backend.copy_bytes(staging.data(), piece.data(), piece.size_bytes());
    sdk::with_layout(space, [&]<class F, int N>(sdk::View<F, N>) {
      const Transpose<F, N> kernel{WholeField<F, N>(field),
                                   staged ? staging.as<Cx<double>>() : reinterpret_cast<Cx<double>*>(piece.data()),
                                   static_cast<int>(first_site + done / space.components), into_field};
      sdk::for_each(backend, {static_cast<int>(piece.size() / space.components)}, sdk::group_count(space.components),
                    kernel);
    });
    if (staged && !into_field) backend.copy_bytes(piece.data(), staging.data(), piece.size_bytes());
  }
}

class SdkLayout final : public LayoutKernels {
 public:
  std::size_t part_bytes(int sites, int components, Precision precision) const override {
    return sdk::with_layout({nullptr, nullptr, components, precision},
                            [&](auto view) { return view.bytes(sites, sdk::group_count(components)); });
  }

  void upload(const Field& field, std::span<const Complex> values, std::int64_t first_site) const override {
    transpose(field, {const_cast<Complex*>(values.data()), values.size()}, first_site, true);
  }

  void download(const Field& field, std::span<Complex> values, std::int64_t first_site) const override {
    transpose(field, values, first_site, false);
  }

  void copy_box(const Field& to, const Coordinate& to_origin, const Field& from, const Coordinate& from_origin,
                const Coordinate& extents) const override {
    sdk::with_layout(to.space(), [&]<class F, int N>(sdk::View<F, N>) {
      const CopyBox<F, N> kernel{sdk::Geometry(Lattice(extents)), WholeField<F, N>(to), WholeField<F, N>(from),
                                 to_origin, from_origin};
      sdk::for_each(to.backend(), {static_cast<int>(volume(extents))}, sdk::group_count(to.space().components), kernel);
    });
  }

  void fill_gaussian(const Field& field, const RandomStream& stream) const override {
    const Space& space = field.space();
    sdk::with_layout(space, [&]<class F, int N>(sdk::View<F, N>) {
      sdk::for_each(field.backend(), {static_cast<int>(space.local_sites())}, sdk::group_count(space.components),
                    FillGaussian<F, N>{WholeField<F, N>(field), stream});
    });
  }
};

}  // namespace

const LayoutKernels& sdk_layout_kernels() {
  static const SdkLayout stateless;
  return stateless;
}

}  // namespace trefoil
