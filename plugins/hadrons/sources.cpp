// Points, walls, plane waves and noise. They are the same on every backend and process grid.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/measure/noise_seed.hpp"
#include "trefoil/measure/quark_smearing.hpp"
#include "trefoil/measure/source.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil::hadrons {
namespace {

/// It reads those of the keys `site`, `time`, `momentum`, `smearing`, `seed` and `seed_from` that a node has.
class PlacedSource : public DeviceSource {
 public:
  int count(const Space& space) const final {
    const SourceStructure extents = structure(space);
    return extents.samples * extents.time_sets * extents.spins * extents.colours;
  }

  SourceStructure structure(const Space& space) const final {
    const Coordinate& extents = space.lattice->global();
    for (int d = 0; d < dimensions; ++d) {
      if (stated_[d] < extents[d]) continue;
      config_.fail(place_key_, text("{} = {} is outside the lattice {}; use 0 to {}", axis_names[d], stated_[d],
                                    to_string(extents), extents[d] - 1));
    }
    if (smearing_) smearing_->require_fit(space);
    SourceStructure made = numbering(space);
    made.on_one_slice = on_one_slice_;
    made.smeared = smearing_ != nullptr;
    made.anchor_follows_links = draws() && seed_->follows_links();
    if (on_one_slice_) made.times = times(*space.lattice);
    if (const auto n = wave_.value_or(PlaneWave{}).n; noise_) made.noise_momentum = {n[0], n[1], n[2]};
    return made;
  }

  SourceAnchor anchor(const Space& space) const final {
    const std::uint64_t seed = draws() ? seed_->value() : 0;
    SourceAnchor made{stated_, noise_ ? seed : 0};
    for (int d = place_key_ == "site" ? 0 : time_direction; random_place_ && d < dimensions; ++d) {
      const auto [first, last] =
          d == time_direction ? times(*space.lattice) : std::array{0, space.lattice->global()[d] - 1};
      const int extent = last - first + 1;
      made.origin[d] = first + static_cast<int>(uniform_pair({seed, "source site"}, 0, d)[0] * extent) % extent;
    }
    return made;
  }

  bool repeats_noise() const final { return draws() && !seed_->follows_links(); }

  std::size_t fill_workspace(const Space& space) const final {
    const std::size_t wave = wave_ ? SourceKernels::multiply_workspace(*space.lattice) : 0;
    return std::max(wave, smearing_ ? smearing_->workspace(space, 1) : 0);
  }

 protected:
  explicit PlacedSource(const Config& config, bool noise = false)
      : config_(config),
        kernels_(config.context().service<SourceKernels>()),
        smearing_(config.has("smearing") ? config.node<QuarkSmearing>("smearing") : nullptr),
        place_key_(config.has("site") ? "site" : "time"),
        on_one_slice_(config.has(place_key_)),
        random_place_(on_one_slice_ && config.json().at(place_key_) == "random"),
        noise_(noise) {
    if (draws()) {
      seed_.emplace(config);
    } else if (config.has("seed_from") || config.find<std::uint64_t>("seed").value_or(0) != 0) {
      config.fail(config.has("seed_from") ? "seed_from" : "seed",
                  text(R"(nothing is drawn; remove this key, or write "{}": "random")", place_key_));
    }
    if (config.has("window") && !random_place_)
      config.fail("window", text(R"(no time is drawn; remove this key, or write "{}": "random")", place_key_));
    if (on_one_slice_ && !random_place_) {
      stated_ = place_key_ == "site" ? config.get<Coordinate>("site") : Coordinate{0, 0, 0, config.get<int>("time")};
    }
    if (config.has("momentum")) wave_.emplace();
    for (int d = 0; wave_ && d < dimensions; ++d) wave_->n[d] = config.find<double>(text("momentum/{}", d)).value_or(0);
  }

  /// The extents of the numbering. By default, there is one field for each component.
  virtual SourceStructure numbering(const Space& space) const {
    const int colours = space.components % 3 == 0 ? 3 : 1;
    return {.spins = space.components / colours, .colours = colours};
  }

  /// One field, before its momentum and its smearing.
  virtual void lay(int number, const Field& b, const SourceAnchor& at) const {
    kernels_->fill(b, {slices_of(b, at), number / 3, number % 3});
  }

  TimeSlices slices_of(const Field& b, const SourceAnchor& at) const {
    return on_one_slice_ ? TimeSlices::only(at.origin[time_direction], b.lattice()) : TimeSlices{};
  }

  Config config_;
  std::shared_ptr<const SourceKernels> kernels_;

 private:
  bool draws() const { return noise_ || random_place_; }

  std::array<int, 2> times(const Lattice& lattice) const {
    if (!random_place_) return {stated_[time_direction], stated_[time_direction]};
    const int latest = lattice.global()[time_direction] - 1;
    const std::array window{config_.find<int>("window/0").value_or(0), config_.find<int>("window/1").value_or(latest)};
    if (window[0] > window[1] || window[1] > latest)
      config_.fail("window", text("expected [first, last] within 0 to {}", latest));
    return window;
  }

  void make(int number, const Field& b) const final {
    const SourceAnchor at = anchor(b.space());
    lay(number, b, at);
    if (wave_) kernels_->multiply(b, *wave_, {});
    if (smearing_) smearing_->apply(b, on_one_slice_ ? std::optional(at.origin[time_direction]) : std::nullopt);
  }

  std::shared_ptr<const QuarkSmearing> smearing_;
  std::string place_key_;
  bool on_one_slice_, random_place_, noise_;
  Coordinate stated_{};
  std::optional<NoiseSeed> seed_;
  std::optional<PlaneWave> wave_;
};

class PointSource final : public PlacedSource {
 public:
  explicit PointSource(const Config& config) : PlacedSource(config) {}

 private:
  void lay(int number, const Field& b, const SourceAnchor& at) const override { fill_point(b, at.origin, number); }
};

class WallSource final : public PlacedSource {
 public:
  explicit WallSource(const Config& config) : PlacedSource(config) {}
};

/// A wall without a time.
using MomentumSource = WallSource;

class Z2Source final : public PlacedSource {
 public:
  explicit Z2Source(const Config& config)
      : PlacedSource(config, /*noise=*/true),
        samples_(config.get<int>("count")),
        in_time_(dilutes("time")),
        in_spin_(dilutes("spin")),
        in_colour_(dilutes("colour")),
        spacing_(config.find<int>("time_spacing")) {
    if (in_time_ && config.has("time")) {
      config.fail("dilution", R"(noise on one slice cannot be diluted in time; remove "time" here, or that key)");
    }
    if (spacing_ && !in_time_)
      config.fail("time_spacing", R"(it belongs to dilution in time; list "time" in `dilution`)");
  }

 private:
  bool dilutes(const char* index) const {
    const Json indices = config_.json().value("dilution", Json::array());
    return std::find(indices.begin(), indices.end(), index) != indices.end();
  }

  SourceStructure numbering(const Space& space) const override {
    constexpr std::int64_t most_fields = 1'000'000;
    const int times = space.lattice->global()[time_direction];
    if (times % spacing_.value_or(1) != 0) {
      config_.fail("time_spacing", text("{} does not divide the {} time slices; use a divisor", *spacing_, times));
    }
    if ((in_spin_ || in_colour_) && space.components % 3 != 0) {
      config_.fail("dilution", text("{} components are no spins and colours; dilute only in time", space.components));
    }
    const SourceStructure made{.samples = samples_,
                               .time_sets = in_time_ ? spacing_.value_or(times) : 1,
                               .spins = in_spin_ ? space.components / 3 : 1,
                               .colours = in_colour_ ? 3 : 1,
                               .noise = true};
    const std::int64_t fields = std::int64_t{made.samples} * made.time_sets * made.spins * made.colours;
    if (fields > most_fields) {
      config_.fail("count", text("dilution makes {} fields, and the limit is {}; split the job", fields, most_fields));
    }
    return made;
  }

  void lay(int number, const Field& b, const SourceAnchor& at) const override {
    const SourceStructure n = numbering(b.space());
    const auto [colour, spin, time_set, sample] = coordinate_at(number, {n.colours, n.spins, n.time_sets, n.samples});
    kernels_->fill(b, {in_time_ ? TimeSlices{time_set, n.time_sets} : slices_of(b, at),
                       in_spin_ ? std::optional(spin) : std::nullopt, in_colour_ ? std::optional(colour) : std::nullopt,
                       RandomStream(at.noise_seed, "z2 source", sample)});
  }

  int samples_;
  bool in_time_, in_spin_, in_colour_;
  std::optional<int> spacing_;
};

TREFOIL_NODE("point_source", PointSource);
TREFOIL_NODE("wall_source", WallSource);
TREFOIL_NODE("momentum_source", MomentumSource);
TREFOIL_NODE("z2_source", Z2Source);

}  // namespace
}  // namespace trefoil::hadrons
