#include "openqcd.hpp"

#include <algorithm>

#include "link.hpp"

namespace trefoil::io {
namespace {

/// In the order of the file.
Coordinate leading_extents(const InputFile& file) {
  const std::string header = file.read(0, sizeof(Coordinate));
  Coordinate extents{};
  for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = load_number<int>(&header[4 * i], std::endian::little);
  return extents;
}

/// The odd sites of a box in one time slice of an openQCD file.
class OddSites {
 public:
  /// `corner` is global, and even in z.
  OddSites(const SiteArray& array, Communicator& communicator, const Coordinate& corner, const Coordinate& extents)
      : encoding_(array.encoding),
        box_{array.offset, 2 * array.site_bytes(), in_file(array.extents), in_file(corner), in_file(extents)},
        bytes_(volume(box_.extents) * box_.record_bytes) {
    communicator.read(array.path, box_, bytes_);
  }

  /// U_d(x) or, for `step` -1, U_d(x - d). `x` is relative to the corner.
  void get(const Coordinate& x, int d, int step, std::span<Complex> link) const {
    const std::size_t link_bytes = link_size * encoding_.complex_bytes();
    const std::size_t slot = 2 * ((d + 1) % dimensions) + (step < 0 ? 1 : 0);
    const std::size_t start = lexicographic(in_file(x), box_.extents) * box_.record_bytes + slot * link_bytes;
    encoding_.decode(std::span(bytes_).subspan(start, link_bytes), link);
  }

 private:
  static Coordinate in_file(const Coordinate& x) { return {x[2] / 2, x[1], x[0], x[3]}; }

  Encoding encoding_;
  FileBox box_;
  std::vector<std::byte> bytes_;
};

}  // namespace

bool is_openqcd_or_ddalphaamg(const InputFile& file) {
  return std::ranges::all_of(leading_extents(file), [](int extent) { return extent >= 2 && extent <= 4096; });
}

std::vector<GaugeHeader> read_openqcd_and_ddalphaamg_headers(const InputFile& file) {
  const Coordinate n = leading_extents(file);
  const double plaquette = load_number<double>(file.read(sizeof n, sizeof(double)).data(), std::endian::little) / 3;
  const auto header = [&](const char* format, const Coordinate& extents, LinkOrder order) {
    return GaugeHeader{.format = format,
                       .array = {file.path(), openqcd_header_bytes, extents, 36, {64, std::endian::little}},
                       .order = order,
                       .plaquette = StatedValue{plaquette, 0}};
  };
  std::vector headers{header("openqcd", {n[1], n[2], n[3], n[0]}, LinkOrder::odd_sites),
                      header("ddalphaamg", {n[3], n[2], n[1], n[0]}, LinkOrder::tzyx)};
  const std::string part = text("an openQCD or DDalphaAMG field of SU(3) links with the extents {}", to_string(n, ","));
  for (GaugeHeader& each : headers) each.trailing_bytes = trailing_bytes(file, each.array, part);
  return headers;
}

void read_openqcd_links(const SiteArray& array, const Lattice& lattice, const VisitSites& use) {
  const Coordinate& local = lattice.local();
  const Coordinate slice{local[0], local[1], local[2], 1};
  const auto read = [&](Coordinate corner, const Coordinate& extents) {
    for (int d = 0; d < dimensions; ++d) corner[d] = (lattice.origin()[d] + corner[d]) % array.extents[d];
    return OddSites(array, lattice.communicator(), corner, extents);
  };

  const auto file = lattice.communicator().keep_open(array.path, false);
  std::vector<Complex> links(volume(slice) * array.components);
  OddSites here = read({}, slice);
  for (int t = 0; t < local[time_direction]; ++t) {
    std::array beyond{read({local[0], 0, 0, t}, {1, local[1], local[2], 1}),
                      read({0, local[1], 0, t}, {local[0], 1, local[2], 1}),
                      read({0, 0, local[2], t}, {local[0], local[1], 2, 1}), read({0, 0, 0, t + 1}, slice)};
    for (std::int64_t n = 0; n < volume(slice); ++n) {
      const Coordinate x = coordinate_at(n, slice);
      const bool odd = (x[0] + x[1] + x[2] + t) % 2 == 1;  // A rank's origin is even in every direction.
      for (int d = 0; d < dimensions; ++d) {
        const auto link = std::span(links).subspan((dimensions * n + d) * link_size, link_size);
        Coordinate next = x;
        next[d] = (x[d] + 1) % slice[d];
        if (odd) {
          here.get(x, d, +1, link);
        } else {
          (next[d] == 0 ? beyond[d] : here).get(next, d, -1, link);
        }
      }
    }
    use(links, t * volume(slice));
    here = std::move(beyond[time_direction]);
  }
}

}  // namespace trefoil::io
