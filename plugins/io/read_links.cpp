#include "read_links.hpp"

#include <algorithm>

#include "link.hpp"
#include "openqcd.hpp"

namespace trefoil::io {
namespace {

void remove_boundary(const GaugeHeader& header, const Lattice& lattice, std::span<Complex> links, std::int64_t first) {
  for (std::size_t n = 0; n < links.size() / (dimensions * link_size); ++n) {
    const Coordinate x = global_site(lattice, first + static_cast<std::int64_t>(n));
    for (int d = 0; d < dimensions; ++d) {
      if (header.boundary[d] == 1.0 || x[d] + 1 < lattice.global()[d]) continue;
      const std::span<Complex> link = links.subspan((dimensions * n + d) * link_size, link_size);
      remove_phase(link, header.boundary[d]);
      if (header.rows() == 2) rebuild_third_row(link);
    }
  }
}

Checksum read_stored_links(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
  if (header.order == LinkOrder::odd_sites) {
    read_openqcd_links(header.array, lattice, use);
    return {};
  }
  if (header.order == LinkOrder::xyzt && header.rows() == 3) {
    return read_sites(header.array, lattice, header.checksum.kind, use);
  }
  const std::size_t stored_size = header.array.components / dimensions;
  const std::size_t reversal = header.order == LinkOrder::tzyx ? 3 : 0;  // d ^ 3 = 3 - d
  std::vector<Complex> links;
  return read_sites(header.array, lattice, header.checksum.kind, [&](std::span<Complex> stored, std::int64_t first) {
    const std::size_t count = stored.size() / stored_size;
    links.resize(count * link_size);
    for (std::size_t n = 0; n < count; ++n) {
      Complex* link = &links[(n ^ reversal) * link_size];
      std::copy_n(&stored[n * stored_size], stored_size, link);
      if (stored_size < link_size) rebuild_third_row({link, link_size});
    }
    use(links, first);
  });
}

}  // namespace

Checksum read_links(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
  if (header.boundary == no_phases) return read_stored_links(header, lattice, use);
  return read_stored_links(header, lattice, [&](std::span<Complex> links, std::int64_t first) {
    remove_boundary(header, lattice, links, first);
    use(links, first);
  });
}

}  // namespace trefoil::io
