#include "openqcd.hpp"

#include <algorithm>

#include "link.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/halo.hpp"

namespace trefoil::io {
namespace {

/// In the order of the file.
Coordinate leading_extents(const InputFile& file) {
  const std::string header = file.read(0, sizeof(Coordinate));
  Coordinate extents{};
  for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = load_number<int>(&header[4 * i], std::endian::little);
  return extents;
}

Coordinate in_file(const Coordinate& x) { return {x[2] / 2, x[1], x[0], x[3]}; }
/// Of U_d(x) or, for `step` -1, of U_d(x - d), among the links of an odd site.
std::size_t slot_of(int d, int step) { return 2 * ((d + 1) % dimensions) + (step < 0 ? 1 : 0); }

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

    const std::size_t start =
        lexicographic(in_file(x), box_.extents) * box_.record_bytes + slot_of(d, step) * link_bytes;
    encoding_.decode(std::span(bytes_).subspan(start, link_bytes), link);
  }

 private:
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

void write_openqcd(OutputFile& file, const Field& links, double plaquette) {
  const Lattice& lattice = links.lattice();
  std::string header(openqcd_header_bytes, 0);
  for (int d = 0; d < dimensions; ++d)
    store_number(&header[4 * ((d + 1) % dimensions)], lattice.global()[d], std::endian::little);
  store_number(&header[sizeof(Coordinate)], 3 * plaquette, std::endian::little);
  file.append(header);
  const SiteArray array = file.append_array(lattice, links.space().components, {64, std::endian::little});

  const BorderedField bordered = with_border(links, 1);
  const Coordinate& wide = bordered.field.lattice().local();
  const std::int64_t wide_slice = lexicographic({0, 0, 0, 1}, wide);
  const auto slice_at = [&](int t) {
    std::vector<Complex> values(wide_slice * array.components);
    download(bordered.field, values,
             (bordered.margin[time_direction] + t + wide[time_direction]) % wide[time_direction] * wide_slice);
    return values;
  };
  const Coordinate slice{lattice.local()[0], lattice.local()[1], lattice.local()[2], 1};
  const auto handle = lattice.communicator().keep_open(array.path, true);
  std::vector<std::byte> bytes(volume(slice) * array.site_bytes());
  const std::size_t link_bytes = array.site_bytes() / dimensions;
  std::vector<Complex> here = slice_at(-1);
  for (int t = 0; t < lattice.local()[time_direction]; ++t) {
    const std::vector<Complex> before = std::exchange(here, slice_at(t));
    for (std::int64_t n = 0; n < 2 * dimensions * volume(slice); ++n) {
      const Coordinate x = coordinate_at(n / (2 * dimensions), slice);
      if ((x[0] + x[1] + x[2] + t) % 2 == 0) continue;
      const auto d = static_cast<int>(n / 2 % dimensions);
      const int step = n % 2 == 0 ? +1 : -1;
      Coordinate owner{};
      for (int e = 0; e < time_direction; ++e)
        owner[e] = (x[e] + bordered.margin[e] - (e == d && step < 0 ? 1 : 0) + wide[e]) % wide[e];
      const std::span<const Complex> from = d == time_direction && step < 0 ? before : here;
      const std::size_t place = 2 * dimensions * lexicographic(in_file(x), in_file(slice)) + slot_of(d, step);
      array.encoding.encode(from.subspan((dimensions * lexicographic(owner, wide) + d) * link_size, link_size),
                            std::span(bytes).subspan(place * link_bytes, link_bytes));
    }
    const Coordinate corner = global_site(lattice, t * volume(slice));
    lattice.communicator().write(
        array.path, {array.offset, 2 * array.site_bytes(), in_file(array.extents), in_file(corner), in_file(slice)},
        bytes);
  }
}

}  // namespace trefoil::io
