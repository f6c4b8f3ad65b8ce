#include "plaquette_sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "link.hpp"

namespace trefoil::io {
namespace {

using Link = std::array<Complex, link_size>;

class Mean {
 public:
  void add(double value) {
    ++count_;
    sum_ += value;
    squares_ += value * value;
  }

  double value() const { return sum_ / count_; }

  /// By six standard errors, and by more than a smooth background field explains.
  bool clearly_exceeds(const Mean& other) const {
    const double margin = std::max(0.1, 6 * std::sqrt(squared_error() + other.squared_error()));
    return std::min(count_, other.count_) >= 16 && value() - other.value() > margin;
  }

 private:
  double squared_error() const { return (squares_ / count_ - value() * value()) / (count_ - 1); }

  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

class StoredLinks {
 public:
  explicit StoredLinks(const GaugeHeader& header) : header_(header), file_(header.array.path) {}

  /// U_d of the site at `position` in the file, without the header's boundary phase.
  Link at(std::int64_t position, int d) const {
    const SiteArray& array = header_.array;
    const std::size_t link_bytes = array.site_bytes() / dimensions;
    const std::string stored = file_.read(array.offset + (dimensions * position + d) * link_bytes, link_bytes);
    Link link{};
    array.encoding.decode(std::as_bytes(std::span(stored)), std::span(link).first(array.components / dimensions));
    if (coordinate_at(position, array.extents)[d] + 1 == array.extents[d]) remove_phase(link, header_.boundary[d]);
    if (header_.rows() == 2) rebuild_third_row(link);
    return link;
  }

 private:
  const GaugeHeader& header_;
  InputFile file_;
};

Link times(const Link& a, const Link& b) {
  Link ab{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      for (int k = 0; k < 3; ++k) ab[3 * i + j] += product(a[3 * i + k], b[3 * k + j]);
    }
  }
  return ab;
}

/// Re tr(a b^dagger) / 3, which for the two paths across a square is its plaquette.
double overlap(const Link& a, const Link& b) {
  double sum = 0;
  for (std::size_t i = 0; i < link_size; ++i) sum += product(a[i], conj(b[i])).real();
  return sum / 3;
}

/// About `wanted` distinct sites, spread over a box; all of a smaller one.
std::vector<Coordinate> spread_over(const Coordinate& box, int wanted) {
  std::vector<Coordinate> sites;
  const std::int64_t step = volume(box) / wanted | 1;
  for (std::int64_t n = 0; n < volume(box); n += step) sites.push_back(coordinate_at(n, box));
  return sites;
}

/// Of the squares from the slice x_d = `slice` to the next that cross no boundary in another direction.
Mean plaquette_from_slice(const GaugeHeader& header, int d, int slice) {
  const Coordinate& extents = header.array.extents;
  const StoredLinks links(header);
  const auto path = [&](Coordinate x, int first, int second) {
    const Link start = links.at(lexicographic(x, extents), first);
    x[first] = (x[first] + 1) % extents[first];
    return times(start, links.at(lexicographic(x, extents), second));
  };
  Coordinate box = extents;
  box[d] = 1;
  Mean mean;
  for (Coordinate x : spread_over(box, 128)) {
    x[d] = slice;
    for (int e = 0; e < dimensions; ++e) {
      if (e != d && x[e] + 1 < extents[e]) mean.add(overlap(path(x, d, e), path(x, e, d)));
    }
  }
  return mean;
}

/// How far apart in the file two neighbours along d > 0 lie: as the header has it, unless another divisor of the volume
/// gives clearly larger plaquettes in the plane of x and d. Neighbours along x are consecutive for any even extent.
std::int64_t best_stride(const GaugeHeader& header, int d) {
  const Coordinate& extents = header.array.extents;
  const std::int64_t sites = volume(extents);
  std::map<std::int64_t, Mean> by_stride;
  for (std::int64_t divisor = 2; divisor * divisor <= sites; ++divisor) {
    if (sites % divisor == 0) by_stride.insert({{divisor, {}}, {sites / divisor, {}}});
  }

  const StoredLinks links(header);
  for (const Coordinate& x : spread_over(extents, 768)) {
    if (x[0] % 2 == 1 || x[0] + 1 == extents[0] || x[d] + 1 == extents[d]) continue;
    const std::int64_t n = lexicographic(x, extents);
    const Link x_first = times(links.at(n, 0), links.at(n + 1, d));
    const Link along_d = links.at(n, d);
    for (auto& [stride, mean] : by_stride) {
      mean.add(overlap(x_first, times(along_d, links.at((n + stride) % sites, 0))));
    }
  }

  Coordinate step{};
  step[d] = 1;
  const std::int64_t stated = lexicographic(step, extents);
  const Mean& of_stated = by_stride[stated];
  const auto best = std::ranges::max_element(by_stride, {}, [](const auto& entry) { return entry.second.value(); });
  return best->second.clearly_exceeds(of_stated) ? best->first : stated;
}

bool starts_with_unit_row(const GaugeHeader& header) {
  const Link link = StoredLinks(header).at(0, 0);
  return std::abs(norm(link[0]) + norm(link[1]) + norm(link[2]) - 1) < 1e-3;
}

}  // namespace

void require_fitting_extents(const GaugeHeader& header) {
  const SiteArray& array = header.array;
  const std::string_view remedy =
      header.states_extents ? "correct its header, or write it again" : "correct \"lattice\", or the option --lattice";
  GaugeHeader other = header;
  other.array.encoding.bits = array.encoding.bits == 64 ? 32 : 64;
  if (!starts_with_unit_row(header) && starts_with_unit_row(other)) {
    refuse(array.path, "wrong extents: its numbers have {} bits, so it has {} as many sites as {}; {}",
           other.array.encoding.bits, array.encoding.bits == 64 ? "twice" : "half", to_string(array.extents), remedy);
  }

  const std::array<std::int64_t, dimensions + 1> strides{1, best_stride(header, 1), best_stride(header, 2),
                                                         best_stride(header, 3), volume(array.extents)};
  Coordinate found{};
  for (int d = 0; d < dimensions; ++d) found[d] = static_cast<int>(strides[d + 1] / strides[d]);
  if (found == array.extents) return;
  refuse(array.path, "wrong extents: on {} its links do not close into plaquettes, as they do on {}; {}",
         to_string(array.extents), volume(found) == strides.back() ? to_string(found) : "other extents", remedy);
}

bool has_negated_rows(const GaugeHeader& header, int direction) {
  GaugeHeader negated = header;
  negated.boundary[direction] *= -1;
  const int last = header.array.extents[direction] - 1;
  return plaquette_from_slice(negated, direction, last).clearly_exceeds(plaquette_from_slice(header, direction, last));
}

bool has_seam(const GaugeHeader& header, int direction) {
  const int last = header.array.extents[direction] - 1;
  return plaquette_from_slice(header, direction, 0).clearly_exceeds(plaquette_from_slice(header, direction, last));
}

}  // namespace trefoil::io
