#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support.hpp"
#include "trefoil/file/archive.hpp"

namespace trefoil::test {
namespace {

/// An archive of links, two spinors in double, and a field in single on a lattice with odd extents.
struct Archived {
  Archived() { archives->write(path, "test", saved, links); }
  Archived(const Archived&) = delete;
  Archived& operator=(const Archived&) = delete;
  ~Archived() {
    ranks.gather("");
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    ranks.gather("");
  }

  Space coarse(int components) const {
    const Coordinate& grid = links.lattice().grid();
    const Coordinate extents{grid[0], 3 * grid[1], 2 * grid[2], 5 * grid[3]};
    return {links.space().backend, std::make_shared<Lattice>(extents, grid, nodes.context().partition()), components,
            Precision::single};
  }

  std::vector<std::vector<Field>> blank(int components = 10) const {
    return {make_fields(spinors, 2), make_fields(coarse(components), 1)};
  }

  /// Counted from the end of the file.
  void flip_byte(std::streamoff distance) const {
    ranks.gather("");
    if (ranks.rank() == 0) {
      std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
      const int byte = file.seekg(-distance, std::ios::end).get();
      file.seekp(-distance, std::ios::end).put(static_cast<char>(byte ^ 1));
    }
    ranks.gather("");
  }

  Nodes nodes{tested_context(), random_operator({8, 4, 4, 4})};
  Communicator& ranks = nodes.context().communicator();
  std::shared_ptr<Archives> archives = nodes.context().service<Archives>();
  std::string path = ranks.gather(std::filesystem::temp_directory_path() / text("trefoil-{}.lime", getpid())).front();
  Field links = nodes.gauge()->links();
  Space spinors = nodes.op()->space();
  Snapshot saved{{{"third", 1.0 / 3}}, {{noise(spinors, 1), noise(spinors, 2)}, {noise(coarse(10), 3)}}};
};

TEST_SUITE("archives") {
  TEST_CASE_FIXTURE(Archived, "an archive gives back its state and the bits of its fields") {
    CHECK(archives->read_state(path, "test") == saved.state);
    const auto sets = blank();
    const Field read_links(links.space());
    archives->read(path, sets, read_links);
    CHECK(download(read_links) == download(links));
    CHECK(download(sets[0][0]) == download(saved.sets[0][0]));
    CHECK(download(sets[0][1]) == download(saved.sets[0][1]));
    CHECK(download(sets[1][0]) == download(saved.sets[1][0]));
  }

  TEST_CASE_FIXTURE(Archived, "an archive with links is a gauge file") {
    Nodes other(tested_context(), {{"U", {{"type", "gauge_file"}, {"path", path}, {"format", "ildg"}}}});
    CHECK(download(other.gauge()->links()) == download(links));
  }

  TEST_CASE_FIXTURE(Archived, "an archive of another kind or shape is refused") {
    CHECK_THROWS_WITH_AS(archives->read_state(path, "other"), doctest::Contains("of the kind \"test\""), InputError);
    CHECK_THROWS_WITH_AS(archives->require_fit(path, blank(8)), doctest::Contains("needs 8 components"), InputError);
    CHECK_THROWS_WITH_AS(archives->require_fit(path, {}), doctest::Contains("it has 2 sets"), InputError);
  }

  TEST_CASE_FIXTURE(Archived, "a changed bit in a field or in the state is found") {
    flip_byte(1500);
    CHECK_THROWS_WITH_AS(archives->read(path, blank()), doctest::Contains("set 1: wrong checksum"), InputError);
    flip_byte(200);
    CHECK_THROWS_WITH_AS(archives->read_state(path, "test"), doctest::Contains("fails its checksum"), InputError);
  }
}

}  // namespace
}  // namespace trefoil::test
