// Between fields and a host's arrays. A kernel takes one site of a field, and works out its place in the array.
#include "trefoil/service/host_arrays.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "trefoil/core/plugin.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil {
namespace {

using sdk::Cx;
using sdk::Site;
using Point = sdk::Point<1>;

/// Where an array has the sites of one part of a field.
struct ArrayIndex {
  ArrayIndex(const Space& space, const ArrayOrder& order, int field_part)
      : geometry(*space.lattice),
        part(field_part),
        shift(order.even_odd || space.sites != Sites::all ? 1 : 0),
        first(order.even_odd && space.sites == Sites::all ? part * geometry.sites[0] : 0),
        site_stride(order.direction_first ? 1 : dimensions),
        signed_links(order.signed_links) {
    int sites = 1;
    for (int n = 0; n < dimensions; ++n) {
      strides[order.axes[n]] = sites;
      sites *= geometry.extent[order.axes[n]];
      slots[order.directions[n]] = order.direction_first ? n * volume(space.lattice->local()) : n;
    }
  }

  TREFOIL_INLINE Point point(Site<1> site) const { return geometry.point(site, part); }

  /// The fastest extent is even, so the positions 2n and 2n + 1 hold one site of each parity.
  TREFOIL_INLINE std::size_t site(const Point& at) const {
    int position = 0;
    TREFOIL_UNROLL
    for (int d = 0; d < 4; ++d) position += at.x[d] * strides[d];
    return first + (position >> shift);
  }

  TREFOIL_INLINE std::size_t link(const Point& at, int direction) const {
    return site_stride * site(at) + slots[direction];
  }

  TREFOIL_INLINE double sign(const Point& at, int direction) const {
    return signed_links && direction == 3 && geometry.origin[3] + at.x[3] == geometry.global[3] - 1 ? -1 : 1;
  }

  sdk::Geometry geometry;
  int part;
  int shift;
  int first;
  int site_stride;  ///< In links.
  bool signed_links;
  int strides[4] = {};
  std::int64_t slots[4] = {};  ///< Of each direction's link at the first site.
};

/// to(x) = exp(i sum_d angles_d x_d) spin_matrix from(x), with global x: the FermionMap, or into a field its inverse.
/// An item is a group of components.
template <int N>
struct ConvertFermion {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;
  using Values = sdk::Vec<double, N>;

  ArrayIndex index;
  sdk::View<sdk::Double, N> field;
  Cx<double>* array;  ///< From this part's first site on.
  int components;
  std::size_t site_stride;
  std::size_t group_stride;
  bool into_field;
  double spin_matrix[4][4];
  double angles[4];  ///< Per site.

  TREFOIL_INLINE Values transformed(const Values& in, const Point& at) const {
    double angle = 0;
    TREFOIL_UNROLL
    for (int d = 0; d < 4; ++d) angle += angles[d] * (index.geometry.origin[d] + at.x[d]);
    const Cx<double> phase = angle == 0 ? Cx<double>{1, 0} : Cx<double>{cos(angle), sin(angle)};
    if constexpr (N == 12) {
      Values out{};
      TREFOIL_UNROLL
      for (int i = 0; i < N; ++i) {
        TREFOIL_UNROLL
        for (int spin = 0; spin < 4; ++spin) out[i] = out[i] + spin_matrix[i / 3][spin] * in[3 * spin + i % 3];
      }
      return phase * out;
    } else {
      return (spin_matrix[0][0] * phase) * in;
    }
  }

  TREFOIL_INLINE void operator()(Site<1> site, int group) const {
    const Point at = index.point(site);
    Cx<double>* mine = array + (index.site(at) - index.first) * site_stride + group * group_stride;
    const int count = components - group * N;
    Values values{};
    if (!into_field) values = field.load(site, group);
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (into_field && i < count) values[i] = mine[i];
    }
    values = transformed(values, at);
    if (into_field) return field.store(site, values, group);
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) mine[i] = values[i];
    }
  }
};

/// to_d(x) = sign phases_d from_d(x), where the sign is -1 only for signed links U_t on the last time slice. An item is
/// d.
struct ConvertLinks {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;

  ArrayIndex index;
  sdk::View<sdk::Double, 9> links;
  sdk::Vec<double, 9>* array;
  bool into_field;
  std::array<Cx<double>, dimensions> phases;

  TREFOIL_INLINE void operator()(Site<1> site, int direction) const {
    const Point at = index.point(site);
    sdk::Vec<double, 9>& mine = array[index.link(at, direction)];
    const Cx<double> factor = index.sign(at, direction) * phases[direction];
    if (into_field) {
      links.store(site, factor * mine, direction);
    } else {
      mine = factor * links.load(site, direction);
    }
  }
};

/// array[x][d][a] += tr (lambda_a F_d(x)) / 2, with Gell-Mann's lambda_a; or the upper triangle of i F_d(x). An item is
/// d.
struct AddForce {
  static constexpr int lanes = 1;
  static constexpr bool items_share_data = true;

  ArrayIndex index;
  sdk::View<sdk::Double, 9> force;
  double* array;
  bool as_matrix;

  template <int N>
  TREFOIL_INLINE void add(std::size_t link, const double (&parts)[N]) const {
    TREFOIL_UNROLL
    for (int n = 0; n < N; ++n) array[N * link + n] += parts[n];
  }

  TREFOIL_INLINE void operator()(Site<1> site, int direction) const {
    constexpr double half_root3 = std::numbers::sqrt3 / 2;
    const auto f = force.load(site, direction);
    const std::size_t link = index.link(index.point(site), direction);
    if (as_matrix) {
      add(link, {f[3].im, f[3].re, f[6].im, f[6].re, f[7].im, f[7].re, f[0].re, f[4].re, f[8].re, 0.0});
    } else {
      add(link, {f[3].re, f[3].im, (f[0].re - f[4].re) / 2, f[6].re, f[6].im, f[7].re, f[7].im, -half_root3 * f[8].re});
    }
  }
};

template <int N>
void convert_groups(const Field& field, Cx<double>* array, const ArrayOrder& order, const FermionMap& map,
                    bool into_field) {
  const Space& space = field.space();
  for (int part = space.first_part(); part < space.end_part(); ++part) {
    const ArrayIndex index(space, order, part);
    const std::size_t components = space.components;
    const std::size_t sites = volume(space.lattice->local()) >> index.shift;
    const bool flavour_first = order.flavour_first && components == 24;
    ConvertFermion<N> kernel{index,
                             sdk::view<sdk::Double, N>(field, part),
                             array + index.first * components,
                             space.components,
                             flavour_first ? N : components,
                             flavour_first ? N * sites : N,
                             into_field,
                             {},
                             {}};
    for (int i = 0; i < 4; ++i) {
      kernel.angles[i] = (into_field ? 1 : -1) * std::numbers::pi * map.theta[i] / space.lattice->global()[i];
      for (int j = 0; j < 4; ++j) {
        kernel.spin_matrix[i][j] = into_field ? map.spin[j][i] / map.factor : map.spin[i][j] * map.factor;
      }
    }
    sdk::for_each(field.backend(), {space.lattice->sites_in(part)}, sdk::group_count(space.components), kernel);
  }
}

void convert_fermion(const Field& field, double* array, const ArrayOrder& order, const FermionMap& map,
                     bool into_field) {
  const auto convert = sdk::group_size(field.space().components) == 12 ? convert_groups<12> : convert_groups<4>;
  convert(field, reinterpret_cast<Cx<double>*>(array), order, map, into_field);
}

template <class Kernel, class... Members>
void for_each_link(const Field& field, const ArrayOrder& order, Members... members) {
  for (int part = 0; part < 2; ++part) {
    sdk::for_each(field.backend(), {field.lattice().sites_in(part)}, dimensions,
                  Kernel{ArrayIndex(field.space(), order, part), sdk::view<sdk::Double, 9>(field, part), members...});
  }
}

void convert_links(const Field& links, double* array, const ArrayOrder& order, bool into_field) {
  std::array<Cx<double>, dimensions> phases{};
  for (int d = 0; d < dimensions; ++d) {
    const double angle = (into_field ? -1 : 1) * std::numbers::pi * order.link_theta[d] / links.lattice().global()[d];
    phases[d] = {std::cos(angle), std::sin(angle)};
  }
  for_each_link<ConvertLinks>(links, order, reinterpret_cast<sdk::Vec<double, 9>*>(array), into_field, phases);
}

class SdkHostArrays final : public HostArrays {
 public:
  void read_fermion(const Field& field, const double* array, const ArrayOrder& order,
                    const FermionMap& map) const override {
    convert_fermion(field, const_cast<double*>(array), order, map, true);
  }

  void write_fermion(double* array, const Field& field, const ArrayOrder& order, const FermionMap& map) const override {
    convert_fermion(field, array, order, map, false);
  }

  void read_links(const Field& links, const double* array, const ArrayOrder& order) const override {
    convert_links(links, const_cast<double*>(array), order, true);
  }

  void write_links(double* array, const Field& links, const ArrayOrder& order) const override {
    convert_links(links, array, order, false);
  }

  void add_force(double* array, const Field& force, const ArrayOrder& order) const override {
    for_each_link<AddForce>(force, order, array, order.matrix_momenta);
  }
};

TREFOIL_SERVICE(HostArrays::service, SdkHostArrays);

}  // namespace
}  // namespace trefoil
