// The sources that are a formula of the global site, and so the same on every backend and process grid.
#include <numbers>

#include "trefoil/core/config.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/measure/noise_seed.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil::io {
namespace {

void require_inside(const Space& space, int direction, int coordinate, const std::string& path) {
  const Coordinate& extents = space.lattice->global();
  if (coordinate >= extents[direction]) {
    throw InputError(path, text("{} = {} is outside the lattice {}; use 0 to {}", axis_names[direction], coordinate,
                                to_string(extents), extents[direction] - 1));
  }
}

class PointSource final : public SiteSource {
 public:
  explicit PointSource(const Config& config) : site_(config.get<Coordinate>("site")), path_(config.path("site")) {}

  int count(const Space& space) const override {
    for (int d = 0; d < dimensions; ++d) require_inside(space, d, site_[d], path_);
    return space.components;
  }

  Formula formula(int number, const Space& /*space*/) const override {
    return [this, number](const Coordinate& x, std::span<Complex> b) { b[number] = x == site_ ? 1 : 0; };
  }

 private:
  Coordinate site_;
  std::string path_;
};

class WallSource final : public SiteSource {
 public:
  explicit WallSource(const Config& config) : time_(config.get<int>("time")), path_(config.path("time")) {}

  int count(const Space& space) const override {
    require_inside(space, time_direction, time_, path_);
    return space.components;
  }

  Formula formula(int number, const Space& /*space*/) const override {
    return
        [this, number](const Coordinate& x, std::span<Complex> b) { b[number] = x[time_direction] == time_ ? 1 : 0; };
  }

 private:
  int time_;
  std::string path_;
};

class Z2Source final : public SiteSource {
 public:
  explicit Z2Source(const Config& config)
      : count_(config.get<int>("count")), seed_(config), time_(config.find<int>("time")), path_(config.path("time")) {}

  int count(const Space& space) const override {
    if (time_) require_inside(space, time_direction, *time_, path_);
    return count_;
  }

  bool repeats_noise() const override { return !seed_.follows_links(); }

  Formula formula(int number, const Space& space) const override {
    const RandomStream stream(seed_.value(), "z2 source", number);
    const auto sign = [](double uniform) { return (uniform > 0.5 ? 1 : -1) / std::numbers::sqrt2; };
    return [this, stream, sign, &space](const Coordinate& x, std::span<Complex> b) {
      if (time_ && x[time_direction] != *time_) return;
      for (std::size_t i = 0; i < b.size(); ++i) {
        const std::array<double, 2> u = uniform_pair(stream, lexicographic(x, space.lattice->global()), i);
        b[i] = {sign(u[0]), sign(u[1])};
      }
    };
  }

 private:
  int count_;
  NoiseSeed seed_;
  std::optional<int> time_;
  std::string path_;
};

TREFOIL_NODE("point_source", PointSource);
TREFOIL_NODE("wall_source", WallSource);
TREFOIL_NODE("z2_source", Z2Source);

}  // namespace
}  // namespace trefoil::io
