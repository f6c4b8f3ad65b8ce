#include "site_array.hpp"

#include <algorithm>
#include <vector>

#include "input_file.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {
namespace {

// A chunk is one collective call. One that is read should stay in the last-level cache; one that is written is flushed
// to the disk, so it is larger. A piece is converted and handed on while it is in a core's own cache.
constexpr std::size_t read_chunk_bytes = std::size_t{4} << 20U;
constexpr std::size_t least_write_chunk_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_write_chunk_bytes = std::size_t{64} << 20U;
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;

/// Consecutive local sites that form a box: whole time slices, or xy planes of one slice.
struct Chunk {
  FileBox box;
  std::int64_t first_site;

  std::size_t bytes() const { return volume(box.extents) * box.record_bytes; }
};

/// The first is the largest. All ranks have the same local extents, and so the same number of chunks.
std::vector<Chunk> chunks_of(const SiteArray& array, const Lattice& lattice, std::size_t limit) {
  const Coordinate& local = lattice.local();
  const int planes = std::max(1, static_cast<int>(limit / (array.site_bytes() * local[0] * local[1])));
  const int slices = std::max(1, planes / local[2]);
  std::vector<Chunk> chunks;
  for (int t = 0; t < local[3]; t += slices) {
    for (int z = 0; z < local[2]; z += planes) {
      const std::int64_t first = lexicographic({0, 0, z, t}, local);
      const Coordinate extents{local[0], local[1], std::min(planes, local[2] - z), std::min(slices, local[3] - t)};
      chunks.push_back(
          {{array.offset, array.site_bytes(), array.extents, global_site(lattice, first), extents}, first});
    }
  }
  return chunks;
}

/// Calls `convert(stored bytes, values, first local site)` for each piece of a chunk, and adds its bytes to `sum`.
template <class Convert>
void for_each_piece(const SiteArray& array, const Lattice& lattice, const Chunk& chunk, std::span<std::byte> stored,
                    RunningChecksum& sum, const Convert& convert) {
  const std::size_t site_bytes = array.site_bytes();
  const std::int64_t sites = volume(chunk.box.extents);
  const std::int64_t row = chunk.box.extents[0];  // Sites that are consecutive in the file too.
  const auto step = std::clamp(static_cast<std::int64_t>(piece_bytes / site_bytes) / row * row, row, sites);
  std::vector<Complex> values(step * array.components);
  for (std::int64_t first = 0; first < sites; first += step) {
    const std::int64_t count = std::min(step, sites - first);
    convert(stored.subspan(first * site_bytes, count * site_bytes), std::span(values).first(count * array.components),
            chunk.first_site + first);
    for (std::int64_t n = first; n < first + count; n += row) {
      const std::int64_t position = lexicographic(global_site(lattice, chunk.first_site + n), array.extents);
      for (std::int64_t x = 0; x < row; ++x) sum.add(&stored[(n + x) * site_bytes], position + x);
    }
  }
}

}  // namespace

void require_plausible(const std::string& path, const Coordinate& extents) {
  double sites = 1;
  for (const int extent : extents) sites *= std::max(extent, 0);
  if (sites < 1 || sites > limits::file_sites) {
    refuse(path, "no lattice has the extents {}, as the limit is 2^48 sites; it is damaged, so fetch or write it again",
           to_string(extents));
  }
}

std::shared_ptr<const Lattice> distribute(const SiteArray& array, const Partition& partition) {
  try {
    return trefoil::distribute(array.extents, partition);
  } catch (const InputError& error) {
    refuse(array.path, "{}", error.what());
  }
}

Checksum read_sites(const SiteArray& array, const Lattice& lattice, Checksum::Kind kind, const VisitSites& use) {
  const std::vector<Chunk> chunks = chunks_of(array, lattice, read_chunk_bytes);
  std::vector<std::byte> buffer(chunks.front().bytes());
  RunningChecksum sum(kind, array.site_bytes(), array.encoding.order);
  const auto file = lattice.communicator().keep_open(array.path, false);
  for (const Chunk& chunk : chunks) {
    try {
      lattice.communicator().read(array.path, chunk.box, std::span(buffer).first(chunk.bytes()));
    } catch (const std::runtime_error& error) {
      throw InputError(error.what());  // All ranks have it, so a campaign can go on with the next file.
    }
    for_each_piece(array, lattice, chunk, buffer, sum, [&](auto stored, auto values, std::int64_t first_site) {
      array.encoding.decode(stored, values);
      use(values, first_site);
    });
  }
  return sum.total(lattice.communicator());
}

Checksum write_sites(const SiteArray& array, const Lattice& lattice, Checksum::Kind kind, const VisitSites& fill) {
  const std::size_t small_share = volume(lattice.local()) * array.site_bytes() / 16;  // of the job's memory
  const std::vector<Chunk> chunks =
      chunks_of(array, lattice, std::clamp(small_share, least_write_chunk_bytes, most_write_chunk_bytes));
  std::vector<std::byte> buffer(chunks.front().bytes());
  RunningChecksum sum(kind, array.site_bytes(), array.encoding.order);
  const auto file = lattice.communicator().keep_open(array.path, true);
  for (const Chunk& chunk : chunks) {
    for_each_piece(array, lattice, chunk, buffer, sum, [&](auto stored, auto values, std::int64_t first_site) {
      fill(values, first_site);
      array.encoding.encode(values, stored);
    });
    lattice.communicator().write(array.path, chunk.box, std::span(buffer).first(chunk.bytes()));
  }
  return sum.total(lattice.communicator());
}

}  // namespace trefoil::io
