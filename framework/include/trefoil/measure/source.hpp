// The right-hand sides that tasks solve for.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// What a contraction has to know of a source's fields. They are numbered [sample][time set][spin][colour], with these
/// extents. Those of one sample add up to one source, and an extent of 1 means that a field covers all values.
struct SourceStructure {
  int samples = 1, time_sets = 1, spins = 1, colours = 1;
  /// Whether the sum of eta eta^dagger over a sample is, on average, the unit matrix on its slices. That is before any
  /// smearing.
  bool noise = false;
  bool on_one_slice = false;
  bool smeared = false;
  bool anchor_follows_links = false;
  /// On one slice: the first and the last time that its anchor can have, if that is known without field work.
  std::optional<std::array<int, 2>> times = std::nullopt;
  /// The n of a factor exp(2 pi i n x / L) on noise, if it is known. A meson then gets no momentum that it cannot have.
  std::optional<std::array<double, time_direction>> noise_momentum = std::nullopt;
};

/// Two propagators can be contracted if their sources have the same anchor.
struct SourceAnchor {
  Coordinate origin = {};        ///< The site from which distances count.
  std::uint64_t noise_seed = 0;  ///< 0 without noise.

  bool operator==(const SourceAnchor&) const = default;
};

/// A node of kind "source": a numbered set of fields. They are the same on every backend and process grid, and each
/// time that they are asked for, unless the node reads links that have changed. Spaces cover all sites.
class Source : public Node {
 public:
  /// Gets [site][component] for some local sites in order, and the position of the first among the local sites. It may
  /// change the values.
  using Visit = std::function<void(std::span<Complex>, std::int64_t)>;

  /// The number of fields. Throws an InputError if they do not fit the space. It does no field work, so a task calls it
  /// in its constructor.
  virtual int count(const Space& space) const = 0;

  /// Hands each of this rank's sites of one field to `use`, once, in pieces of any size. Collective.
  virtual void generate(int number, const Space& space, const Visit& use) const = 0;

  /// Whether the fields are noise that is the same on every configuration. A Markov chain warns of that.
  virtual bool repeats_noise() const { return false; }

  /// Sets all of `b` to one of the fields. Collective.
  virtual void fill(int number, const Field& b) const;

  /// The temporary memory of `fill`.
  virtual std::size_t fill_workspace(const Space& /*space*/) const { return 0; }

  /// By default, one field for each component counts as a point source, and any other number as noise on all slices.
  /// It throws like `count`, and does no field work.
  virtual SourceStructure structure(const Space& space) const;

  /// Collective. It does field work only if it follows the links.
  virtual SourceAnchor anchor(const Space& /*space*/) const { return {}; }

  /// The first and the last time that a source on one slice can have. Empty for any other, or if only the links can
  /// tell.
  std::optional<std::array<int, 2>> possible_times(const Space& space) const;
};

/// The base of a source that is made in the backend's memory. `generate` takes one more field than `fill`.
class DeviceSource : public Source {
 public:
  void generate(int number, const Space& space, const Visit& use) const final;
  void fill(int number, const Field& b) const final;

 protected:
  /// `fill`, for a field in double.
  virtual void make(int number, const Field& b) const = 0;
};

/// The base of a source that is a formula of the global site, and so needs to know nothing of ranks and layouts.
class SiteSource : public Source {
 public:
  void generate(int number, const Space& space, const Visit& use) const final;

 protected:
  /// Gets a global site, and sets its components, which start as zero.
  using Formula = std::function<void(const Coordinate&, std::span<Complex>)>;

  /// That of one field. All ranks call it together, and `space` outlives the result.
  virtual Formula formula(int number, const Space& space) const = 0;
};

}  // namespace trefoil
