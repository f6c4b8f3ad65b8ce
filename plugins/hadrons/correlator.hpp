// Numbers by momentum and time, from the sums over a slice to the report.
#pragma once

#include "quarks.hpp"
#include "trefoil/service/contractions.hpp"

namespace trefoil::hadrons {

/// [momentum][t]
using Correlator = std::vector<Complex>;

/// An index of an array in the report, and a label for each of its values.
struct Axis {
  std::string name;
  std::vector<std::string> labels;
};

template <class Named>
Axis axis_of(const std::string& name, const std::vector<Named>& list) {
  Axis axis{name, {}};
  for (const Named& entry : list) axis.labels.push_back(entry.name);
  return axis;
}

/// The phase that a hadron gains from a source at time `origin` to `distance` slices later, if it crosses the boundary.
Complex crossing_phase(const Theta& theta, int origin, int distance, const Lattice& lattice);

/// The key `momenta` of a task, and the time slices of its lattice.
class Momenta {
 public:
  Momenta(const Config& config, std::shared_ptr<const Lattice> lattice);

  /// Of a Correlator.
  std::size_t size() const { return numbers_.size() * times(); }

  /// A boundary `theta` in space adds theta / 2 to each n.
  Projection projection(const Coordinate& origin = {}, const Theta& theta = {}) const;

  /// sum += weight tr [matrix block], for each momentum and slice.
  static void add_traces(Correlator& sum, Complex weight, const SpinMatrix& matrix,
                         const std::vector<SpinBlock>& blocks);

  /// Takes a correlator by global time, and counts its time from the source.
  void count_from(const Coordinate& origin, const Theta& theta, Correlator& correlator) const;

  /// Sets the array [momentum][t][re, im] at a key, and describes it under `axes` and `coordinates`.
  void report(Json& report, const std::string& key, const Correlator& correlator) const;

  /// The same with one more axis in front.
  void report(Json& report, const std::string& key, const Axis& axis, const std::vector<Correlator>& correlators) const;

  /// The same in two steps. Making room for a million numbers takes the host as long as smearing takes a GPU, so a task
  /// may do that while it waits.
  Json room(std::size_t correlators) const;
  void report(Json& report, const std::string& key, const Axis& axis, const std::vector<Correlator>& correlators,
              Json room) const;

 private:
  int times() const { return lattice_->global()[time_direction]; }
  void describe(Json& report, const std::string& key, const std::optional<Axis>& first) const;

  std::shared_ptr<const Lattice> lattice_;
  std::vector<std::array<int, 3>> numbers_;
};

}  // namespace trefoil::hadrons
