// A host's arrays, walked in their own order.
#include "trefoil/service/host_arrays.hpp"

#include <algorithm>
#include <numbers>

#include "forces.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

struct ArraySite {
  Coordinate global;
  std::int64_t plain;  ///< Its place in the order of `download`.
};

std::vector<ArraySite> array_sites(const Space& space, const ArrayOrder& order) {
  const Lattice& lattice = *space.lattice;
  Coordinate extents{};
  for (int n = 0; n < dimensions; ++n) extents[n] = lattice.local()[order.axes[n]];
  std::vector<ArraySite> sites;
  std::vector<ArraySite> later;
  for (std::int64_t position = 0; position < volume(extents); ++position) {
    Coordinate x{};
    for (int n = 0; n < dimensions; ++n) x[order.axes[n]] = coordinate_at(position, extents)[n];
    const int part = lattice.part_of(x);
    if (part < space.first_part() || part >= space.end_part()) continue;
    ArraySite site{x, space.sites == Sites::all ? lexicographic(x, lattice.local()) : lattice.index_of(x)};
    for (int d = 0; d < dimensions; ++d) site.global[d] += lattice.origin()[d];
    (order.even_odd && part == 1 ? later : sites).push_back(site);
  }
  sites.insert(sites.end(), later.begin(), later.end());
  return sites;
}

/// Calls visit(site, component) for each number of an array of fermions, in its order.
template <class Visit>
void for_each_number(const Space& space, const ArrayOrder& order, const Visit& visit) {
  const std::vector<ArraySite> sites = array_sites(space, order);
  const std::size_t run = order.even_odd && space.sites == Sites::all ? sites.size() / 2 : sites.size();
  const int together = order.flavour_first && space.components == 24 ? 12 : space.components;
  for (std::size_t start = 0; start < sites.size(); start += run) {
    for (int first = 0; first < space.components; first += together) {
      for (const ArraySite& site : std::span(sites).subspan(start, run)) {
        for (int n = first; n < first + together; ++n) visit(site, n);
      }
    }
  }
}

/// Calls visit(place in the array, place in the plain field, weight) for each entry of the map's matrix.
template <class Visit>
void for_each_entry(const Space& space, const ArrayOrder& order, const FermionMap& map, const Visit& visit) {
  std::int64_t row = 0;
  for_each_number(space, order, [&](const ArraySite& site, int n) {
    double turns = 0;
    for (int d = 0; d < dimensions; ++d) turns += map.theta[d] * site.global[d] / space.lattice->global()[d];
    const Complex factor = map.factor * std::polar(1.0, -std::numbers::pi * turns);
    const int spin = n / 3 % 4;
    for (int other = 0; other < 4; ++other) {
      const double entry = map.spin[spin][other];
      if (entry != 0) visit(row, site.plain * space.components + n + 3 * (other - spin), factor * entry);
    }
    ++row;
  });
}

/// Calls visit(link of the array, link of the plain field, the former's factor).
template <class Visit>
void for_each_array_link(const Space& space, const ArrayOrder& order, const Visit& visit) {
  std::int64_t link = 0;
  const auto next = [&](const ArraySite& site, int d) {
    const int extent = space.lattice->global()[d];
    const double sign = order.signed_links && d == time_direction && site.global[d] == extent - 1 ? -1 : 1;
    visit(link++, 4 * site.plain + d, sign * std::polar(1.0, std::numbers::pi * order.link_theta[d] / extent));
  };
  const std::vector<ArraySite> sites = array_sites(space, order);
  if (order.direction_first) {
    for (const int d : order.directions) {
      for (const ArraySite& site : sites) next(site, d);
    }
  } else {
    for (const ArraySite& site : sites) {
      for (const int d : order.directions) next(site, d);
    }
  }
}

class TextbookHostArrays final : public HostArrays {
 public:
  /// The map is `factor` times a unitary matrix.
  void read_fermion(const Field& field, const double* array, const ArrayOrder& order,
                    const FermionMap& map) const override {
    const auto* theirs = reinterpret_cast<const Complex*>(array);
    std::vector<Complex> ours(field.space().local_sites() * field.space().components);
    for_each_entry(field.space(), order, map, [&](std::int64_t row, std::int64_t column, Complex weight) {
      ours[column] += std::conj(weight) * theirs[row] / (map.factor * map.factor);
    });
    upload(field, ours);
  }

  void write_fermion(double* array, const Field& field, const ArrayOrder& order, const FermionMap& map) const override {
    auto* theirs = reinterpret_cast<Complex*>(array);
    const std::vector<Complex> ours = download(field);
    std::fill_n(theirs, ours.size(), 0);
    for_each_entry(field.space(), order, map, [&](std::int64_t row, std::int64_t column, Complex weight) {
      theirs[row] += weight * ours[column];
    });
  }

  void read_links(const Field& links, const double* array, const ArrayOrder& order) const override {
    const auto* theirs = reinterpret_cast<const Complex*>(array);
    std::vector<Complex> ours(links.space().local_sites() * links.space().components);
    for_each_array_link(links.space(), order, [&](std::int64_t link, std::int64_t plain, Complex factor) {
      for (int n = 0; n < 9; ++n) ours[9 * plain + n] = std::conj(factor) * theirs[9 * link + n];
    });
    upload(links, ours);
  }

  void write_links(double* array, const Field& links, const ArrayOrder& order) const override {
    auto* theirs = reinterpret_cast<Complex*>(array);
    const std::vector<Complex> ours = download(links);
    for_each_array_link(links.space(), order, [&](std::int64_t link, std::int64_t plain, Complex factor) {
      for (int n = 0; n < 9; ++n) theirs[9 * link + n] = factor * ours[9 * plain + n];
    });
  }

  void add_force(double* array, const Field& force, const ArrayOrder& order) const override {
    const std::vector<Complex> ours = download(force);
    const std::array<Link, 8> lambda = gell_mann_matrices();
    for_each_array_link(force.space(), order, [&](std::int64_t link, std::int64_t plain, Complex /*factor*/) {
      const Link f(&ours[9 * plain]);
      double* next = array + order.reals_per_momentum() * link;
      if (!order.matrix_momenta) {
        for (const Link& generator : lambda) *next++ += (generator * f).trace().real() / 2;
        return;
      }
      const Link a = Complex(0, 1) * f;
      for (const Complex entry : {a(0, 1), a(0, 2), a(1, 2)}) {
        *next++ += entry.real();
        *next++ += entry.imag();
      }
      for (int n = 0; n < 3; ++n) *next++ += a(n, n).imag();
    });
  }
};

TREFOIL_SERVICE(HostArrays::service, TextbookHostArrays);

}  // namespace
}  // namespace trefoil::reference
