#include "read_links.hpp"

#include <algorithm>

#include "link.hpp"
#include "openqcd.hpp"

namespace trefoil::io {

Checksum read_links(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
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
      if (stored_size < link_size) std::ranges::copy(third_row(link), link + stored_size);
    }
    use(links, first);
  });
}

}  // namespace trefoil::io
