// The right-hand sides that tasks solve for.
#pragma once

#include <functional>
#include <span>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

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
  void fill(int number, const Field& b) const;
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
