// The walkers of a task, spread over the ranks.
#pragma once

#include <vector>

#include "moves.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/slater/array.hpp"

namespace trefoil::slater {

/// A sweep offers each electron one move.
struct SweepResult {
  double acceptance;
  double mobility;               ///< The part of the proposed diffusion that was accepted.
  std::vector<double> energies;  ///< Re H psi / psi of every walker, afterwards.
};

/// All calls are collective, and give all ranks the same results. Random numbers belong to a walker, a sweep and an
/// electron, so the results do not depend on the number of ranks either.
class Population {
 public:
  /// `options.walkers` counts those of all ranks. Takes no memory yet.
  Population(Context& context, const Orbitals& orbitals, const EngineOptions& options, RandomStream stream);

  int size() const { return size_; }

  /// Places the electrons at random.
  void scatter();

  SweepResult sweep(const MoveRule& rule);

  /// Sweeps with changing time steps, and returns one that gives about this acceptance.
  double find_time_step(bool drift, double acceptance);

  /// Walker i becomes a copy of parents[i].
  void resample(const std::vector<int>& parents);

  /// Adds what the engines have done.
  void describe(Json& report) const;

 private:
  void place(const std::vector<Position>& positions);
  void move(int electron, const MoveRule& rule);
  Points places_of(int electron) const { return {positions_.data() + electron, walkers_, orbitals_.count()}; }
  std::vector<double> local_energies();
  /// From the same number of values for each of this rank's walkers, those of all walkers.
  std::vector<double> gathered(std::span<const double> mine) const;

  Context& context_;
  const Orbitals& orbitals_;
  std::shared_ptr<const MoveKernels> moves_;
  RandomStream stream_;  ///< Its step counts the sweeps.
  int size_;
  std::unique_ptr<Engine> engine_;
  int first_;  ///< This rank's walkers.
  std::size_t walkers_;
  std::size_t electrons_;
  std::size_t row_size_;

  template <class T>
  Array<T> per_walker(std::size_t count = 1) const {
    return {context_.backend(), walkers_ * count};
  }

  Array<Position> positions_ = per_walker<Position>(electrons_);
  Array<Position> trials_ = per_walker<Position>();
  Array<Draw> draws_ = per_walker<Draw>();
  Array<std::uint8_t> accepted_ = per_walker<std::uint8_t>();
  Array<Tally> tallies_ = per_walker<Tally>();
  Array<double> matrices_ = per_walker<double>(electrons_ * row_size_);
  Array<double> row_ = per_walker<double>(row_size_);
  Array<double> derivatives_ = per_walker<double>(3 * row_size_);
  Array<Complex> ratios_ = per_walker<Complex>();
  Array<Complex> gradients_ = per_walker<Complex>(3);
  Array<Complex> laplacians_ = per_walker<Complex>(electrons_);  ///< [electron][walker]
  Array<double> potentials_ = per_walker<double>();
};

}  // namespace trefoil::slater
