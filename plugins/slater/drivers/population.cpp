#include "population.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "trefoil/field/philox.hpp"

namespace trefoil::slater {
namespace {

int first_walker_of(std::int64_t rank, int ranks, int walkers) { return static_cast<int>(walkers * rank / ranks); }

EngineOptions share_of(const Communicator& communicator, EngineOptions options) {
  const auto first_of = [&](int rank) { return first_walker_of(rank, communicator.size(), options.walkers); };
  options.first_walker = first_of(communicator.rank());
  options.walkers = first_of(communicator.rank() + 1) - options.first_walker;
  return options;
}

}  // namespace

Population::Population(Context& context, const Orbitals& orbitals, const EngineOptions& options, RandomStream stream)
    : context_(context),
      orbitals_(orbitals),
      moves_(context.service<MoveKernels>()),
      stream_(stream),
      size_(options.walkers),
      engine_(context.service<Engines>()->make(share_of(context.communicator(), options))),
      first_(engine_->options().first_walker),
      walkers_(engine_->options().walkers),
      electrons_(options.electrons),
      row_size_(options.row_size()) {}

void Population::scatter() {
  const double width = M_SQRT2 * orbitals_.extent();
  std::vector<Position> positions;
  for (std::size_t walker = first_; walker < first_ + walkers_; ++walker) {
    for (std::size_t e = 0; e < electrons_; ++e) {
      const auto [x, y] = gaussian_pair(stream_, walker, 2 * e);
      positions.push_back({width * x, width * y, width * gaussian_pair(stream_, walker, 2 * e + 1)[0]});
    }
  }
  ++stream_.step;
  place(positions);
}

void Population::place(const std::vector<Position>& positions) {
  fail_together(context_.communicator(), [&] {
    positions_.write(positions);
    orbitals_.evaluate({positions_.data(), positions_.size()}, {.values = matrices_.data()});
    engine_->set(matrices_.span());
  });
}

SweepResult Population::sweep(const MoveRule& rule) {
  std::vector<double> mine;
  fail_together(context_.communicator(), [&] {
    tallies_.clear();
    for (std::size_t e = 0; e < electrons_; ++e) move(static_cast<int>(e), rule);
    const std::vector<double> energies = local_energies();
    const std::vector<Tally> tallies = tallies_.read();
    for (std::size_t i = 0; i < walkers_; ++i) {
      mine.insert(mine.end(),
                  {energies[i], tallies[i].accepted, tallies[i].proposed_spread, tallies[i].accepted_spread});
    }
  });
  ++stream_.step;

  const std::vector<double> all = gathered(mine);
  std::vector<double> energies;
  Tally total{};
  for (auto next = all.begin(); next != all.end();) {
    energies.push_back(*next++);
    total.accepted += *next++;
    total.proposed_spread += *next++;
    total.accepted_spread += *next++;
  }
  return {total.accepted / static_cast<double>(size_ * electrons_), total.accepted_spread / total.proposed_spread,
          energies};
}

void Population::move(int electron, const MoveRule& rule) {
  const Move move{rule,
                  stream_,
                  first_,
                  static_cast<int>(walkers_),
                  static_cast<int>(electrons_),
                  electron,
                  positions_.data(),
                  trials_.data(),
                  draws_.data(),
                  reinterpret_cast<const double*>(ratios_.data()),
                  reinterpret_cast<const double*>(gradients_.data()),
                  accepted_.data(),
                  tallies_.data()};
  if (rule.drift) {
    orbitals_.evaluate(places_of(electron), {.gradients = derivatives_.data()});
    engine_->gradient(electron, derivatives_.span(), gradients_.span());
    moves_->propose(move);
    orbitals_.evaluate({trials_.data(), walkers_}, {.values = row_.data(), .gradients = derivatives_.data()});
    engine_->ratio(electron, row_.span(), derivatives_.span(), ratios_.span(), gradients_.span());
  } else {
    moves_->propose(move);
    orbitals_.evaluate({trials_.data(), walkers_}, {.values = row_.data()});
    engine_->ratio(electron, row_.span(), ratios_.span());
  }
  moves_->decide(move);
  engine_->accept(accepted_.span());
}

std::vector<double> Population::local_energies() {
  for (int e = 0; e < orbitals_.count(); ++e) {
    orbitals_.evaluate(places_of(e), {.laplacians = row_.data()});
    engine_->laplacian(e, row_.span(), laplacians_.span().subspan(e * walkers_, walkers_));
  }
  orbitals_.potential(positions_.data(), static_cast<int>(walkers_), potentials_.data());
  std::vector<double> energies = potentials_.read();
  const std::vector<Complex> laplacians = laplacians_.read();
  for (std::size_t i = 0; i < walkers_; ++i) {
    for (std::size_t e = 0; e < electrons_; ++e) energies[i] -= laplacians[e * walkers_ + i].real() / 2;
    if (!std::isfinite(energies[i])) {
      throw WalkerError(first_ + static_cast<int>(i),
                        "its energy is not finite; check the orbitals, and use double precision");
    }
  }
  return energies;
}

double Population::find_time_step(bool drift, double acceptance) {
  constexpr int sweeps = 24;
  constexpr double gain = 3;
  const double longest = orbitals_.extent() * orbitals_.extent();
  double time_step = longest / 10;
  for (int i = 0; i < sweeps; ++i) {
    const double excess = sweep({time_step, drift}).acceptance - acceptance;
    time_step = std::min(longest, time_step * std::exp(gain * excess * (sweeps - i) / sweeps));
  }
  return time_step;
}

/// A child is few ranks from its parent. For each such distance every rank passes its walkers on, so the memory does
/// not grow with the ranks.
void Population::resample(const std::vector<int>& parents) {
  Communicator& communicator = context_.communicator();
  const int ranks = communicator.size();
  const auto rank_of = [&](std::size_t walker) { return static_cast<int>(((walker + 1) * ranks - 1) / size_); };
  const auto distance_of = [&](std::size_t walker) { return rank_of(walker) - rank_of(parents[walker]); };
  std::set<int> distances;
  for (std::size_t walker = 0; walker < parents.size(); ++walker) distances.insert(distance_of(walker));

  std::vector<Position> own = positions_.read();
  own.resize((size_ + ranks - 1) / ranks * electrons_);
  std::vector<Position> arrived(own.size());
  std::vector<Position> positions(walkers_ * electrons_);
  for (const int distance : distances) {
    const int from = (communicator.rank() - distance + ranks) % ranks;
    if (distance != 0) {
      const Message shift{(communicator.rank() + distance + ranks) % ranks, from,
                          reinterpret_cast<const std::byte*>(own.data()), reinterpret_cast<std::byte*>(arrived.data()),
                          own.size() * sizeof(Position)};
      communicator.start({&shift, 1})->wait();
    }
    for (std::size_t child = 0; child < walkers_; ++child) {
      if (distance_of(first_ + child) != distance) continue;
      const std::size_t parent = parents[first_ + child] - first_walker_of(from, ranks, size_);
      std::copy_n(&(distance == 0 ? own : arrived)[parent * electrons_], electrons_, &positions[child * electrons_]);
    }
  }
  place(positions);
}

std::vector<double> Population::gathered(std::span<const double> mine) const {
  const std::size_t each = mine.size() / walkers_;
  std::vector<double> all(size_ * each);
  std::ranges::copy(mine, &all[first_ * each]);
  context_.communicator().sum(all);
  return all;
}

void Population::describe(Json& report) const {
  const EngineStatistics& mine = engine_->statistics();
  std::vector<double> totals(2 + context_.communicator().size());
  totals[0] = static_cast<double>(mine.scheduled_recomputations);
  totals[1] = static_cast<double>(mine.drift_recomputations);
  totals[2 + context_.communicator().rank()] = mine.largest_drift;
  context_.communicator().sum(totals);
  report["engine"] = {{"arithmetic", engine_->description()},
                      {"scheduled_recomputations", std::llround(totals[0])},
                      {"drift_recomputations", std::llround(totals[1])},
                      {"largest_drift", *std::max_element(totals.begin() + 2, totals.end())}};
}

}  // namespace trefoil::slater
