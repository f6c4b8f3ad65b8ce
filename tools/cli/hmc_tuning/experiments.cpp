#include "experiments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/philox.hpp"

namespace trefoil::cli::hmc_tuning {
namespace {

/// Between the points of the path. A third difference resolves frequencies up to 50, and stands above the solvers'
/// errors.
constexpr double path_step = 0.02;

/// sum_a x_a y_a, for x = sum_a x_a lambda_a.
double scalar_product(const Field& x, const Field& y) { return dot(x, y).read_real().front() / 2; }

Field copy_in(Precision precision, const Field& field) {
  Field made(field.space().with(precision));
  copy(made, field);
  return made;
}

/// The variance of F^2 over its square, from the scatter of slabs that are thicker than a low mode. It is 0 if the
/// lattice has too few of them.
double lumpiness_of(const Field& force) {
  constexpr int thickness = 3;
  constexpr int fewest_slabs = 4;
  const std::vector<Complex> slices = dot_by_time(force, force);
  const int times = static_cast<int>(slices.size());
  const double total = std::accumulate(slices.begin(), slices.end(), Complex()).real();
  if (times < fewest_slabs * thickness || total == 0) return 0;
  double scatter = 0;
  for (int first = 0; first < times; ++first) {
    double deviation = 0;
    for (int t = first; t < first + thickness; ++t) deviation += slices[t % times].real() / total - 1.0 / times;
    scatter += deviation * deviation;
  }
  return scatter / thickness * times / (times - thickness);
}

}  // namespace

Experiments::Experiments(Graph& graph, Config task, TunableChain& chain, const Terms& terms)
    : graph_(graph),
      task_(std::move(task)),
      chain_(chain),
      gauge_(chain.gauge()),
      kernels_(graph.context().service<DynamicsKernels>()),
      momenta_(gauge_.link_space()) {
  require_memory(terms.size());
  std::vector<TermPtr> nodes;
  for (const Term& term : terms) {
    if (const TermPtr node = build(term, 0); node->has_force()) {
      node->refresh(gauge_, {0, "tuning path " + term.name});
      nodes.push_back(node);
    }
  }
  // Leapfrog, with the momenta at the half steps.
  const Field p(momenta_.space());
  kernels_->draw_momenta(p, {0, "tuning momenta"});
  path_.push_back(copy_in(Precision::double_, gauge_.links()));
  move_seconds_ = std::numeric_limits<double>::infinity();
  for (int n = 0; n < 3; ++n) {
    for (const TermPtr& node : nodes) {
      if (n > 0) node->add_force(p, gauge_, -path_step);
    }
    if (n == 1) copy(momenta_, p);
    const auto move = [&] { kernels_->move_links(gauge_.modify(), p, path_step); };
    move_seconds_ = std::min(move_seconds_, shared_seconds(graph_.context(), move));
    path_.push_back(copy_in(Precision::double_, gauge_.links()));
  }
}

void Experiments::require_memory(std::size_t terms) const {
  constexpr std::size_t own_fields = 8;  // beside those that the task counts
  constexpr std::size_t further_terms = 4;
  const Space& links = gauge_.link_space();
  const std::size_t extra =
      own_fields * links.bytes() + 2 * (terms + further_terms) * links.with(Precision::half).bytes();
  const std::size_t job = graph_.memory().total();
  const std::size_t needed = job - std::min(job, graph_.context().backend()->pool().in_use()) + extra;
  const std::size_t spare = graph_.context().spare_memory();
  fail_together(graph_.context().communicator(), [&] {
    if (needed > spare) {
      throw InputError(
          text("tuning needs {} a rank beside the job's own memory, and {} of that is missing; use more ranks",
               format_bytes(extra), format_bytes(needed - spare)));
    }
  });
}

Experiments::TermPtr Experiments::build(const Term& term, std::size_t slot) {
  if (!term.key.empty()) return force_term(task_, term.key, gauge_);
  const std::string name = text("(tuned term {})", slot);
  graph_.define(name, term.node);
  TermPtr node;
  graph_.extend([&] { node = force_term(Config(graph_, "/nodes"), name, gauge_); });
  return node;
}

Experiments::Probe Experiments::probe(const Term& term) {
  const auto timed = [&](const std::function<void()>& work) { return shared_seconds(graph_.context(), work); };
  const TermPtr node = build(term, 0);
  Probe made;
  TermFigures& figures = made.figures;
  // It starts from the end at which the links stand, so that multigrid's vectors fit.
  const bool backwards = probes_.size() % 2 == 0;
  copy(gauge_.modify(), backwards ? path_.back() : path_.front());
  // A changed term keeps its noise, which makes the comparison with its former self more precise.
  figures.fixed_seconds = timed([&] { node->refresh(gauge_, {0, "tuning " + term.name}); });
  if (!node->has_force()) {
    figures.fixed_seconds += timed([&] { node->action(gauge_); });
    return made;
  }

  const std::vector<Field> forces = make_fields(momenta_.space(), path_.size());
  std::vector<double> seconds;
  for (std::size_t n = 0; n < path_.size(); ++n) {
    const std::size_t point = backwards ? path_.size() - 1 - n : n;
    copy(gauge_.modify(), path_[point]);
    seconds.push_back(timed([&] {
      set_zero(forces[point]);
      node->add_force(forces[point], gauge_, 1);
    }));
  }
  std::ranges::sort(seconds);
  figures.stochastic = node->pseudofermion().has_value();
  for (const Field& force : forces) figures.lumpiness += lumpiness_of(force) / static_cast<double>(forces.size());
  figures.force_seconds = seconds[0];
  figures.timing_noise = seconds[1] / seconds[0] - 1;
  figures.fixed_seconds += figures.force_seconds;  // for the action

  constexpr std::array<std::array<double, 4>, 4> differences{
      {{0, 0.5, 0.5, 0}, {0, -1, 1, 0}, {0.5, -0.5, -0.5, 0.5}, {-1, 3, -3, 1}}};
  const Field derivative(momenta_.space());
  for (int order = 0; order < 4; ++order) {
    std::vector<Complex> weights(differences[order].begin(), differences[order].end());
    for (Complex& weight : weights) weight /= std::pow(path_step, order);
    figures.moments[order] = combine(weights, forces, 0.0, derivative).read_real().front() / 2;
    if (order < 2) made.force_and_rate.push_back(copy_in(Precision::half, derivative));
    if (order != 1) continue;
    // dF/dt is the Hessian times P. A mode of a light quark is local, and shows on the link where that is largest.
    made.curvature = scalar_product(momenta_, derivative);
    figures.stiffness = kernels_->link_norms(derivative).largest / kernels_->link_norms(momenta_).root_mean_square;
  }
  if (!std::isfinite(figures.moments[3])) throw NotConverged(text("the force of {} is not finite", term.name));
  return made;
}

Survey Experiments::survey(const Terms& terms) {
  double freedoms = 8 * dimensions;
  for (const int extent : momenta_.lattice().global()) freedoms *= extent;
  Survey made{freedoms, chain_.length(), move_seconds_};
  made.forces = made.rates = Matrix(terms.size(), std::vector<double>(terms.size()));
  for (std::size_t a = 0; a < terms.size(); ++a) {
    if (!probes_.contains(identity(terms[a]))) probes_.emplace(identity(terms[a]), probe(terms[a]));
    const Probe& first = probes_.at(identity(terms[a]));
    made.terms.push_back(first.figures);
    for (std::size_t b = 0; b <= a; ++b) {
      const std::vector<Field>& second = probes_.at(identity(terms[b])).force_and_rate;
      if (first.force_and_rate.empty() || second.empty()) continue;
      made.forces[a][b] = made.forces[b][a] = scalar_product(first.force_and_rate[0], second[0]);
      made.rates[a][b] = made.rates[b][a] = scalar_product(first.force_and_rate[1], second[1]);
    }
  }
  return made;
}

void Experiments::keep_only(const Terms& terms) {
  std::erase_if(probes_, [&](const auto& entry) { return std::ranges::count(terms, entry.first, identity) == 0; });
}

/// Integration by parts shows that F^2 and the trace of the Hessian have the same mean in equilibrium.
void Experiments::require_equilibrium(const Terms& terms, const Survey& survey) const {
  double squares = 0;
  double trace = 0;
  for (std::size_t a = 0; a < terms.size(); ++a) {
    trace += probes_.at(identity(terms[a])).curvature;
    for (const double product : survey.forces[a]) squares += product;
  }
  if (squares == 0) throw InputError(task_.path(), "its action has no force, so there is nothing to tune");
  const double allowed = 0.2 + 12 / std::sqrt(survey.freedoms);
  if (std::abs(trace / squares - 1) <= allowed) return;
  throw InputError(task_.path(),
                   text("the links are not thermalised for this action: the trace of its Hessian is {:.2g} times its "
                        "squared force, and not 1. Run the chain with a `checkpoint` first, or start from a gauge_file",
                        trace / squares));
}

Trial Experiments::trial(const Terms& terms, const std::vector<int>& level_of, std::vector<TimeScale> scales) {
  probes_.clear();
  path_.erase(path_.begin() + 1, path_.end());
  std::vector<TermPtr> nodes(terms.size());
  for (std::size_t n = 0; n < terms.size(); ++n) nodes[n] = build(terms[n], n);
  const auto sum_over_terms = [&](const std::function<double(std::size_t)>& action) {
    double sum = scalar_product(momenta_, momenta_) / 2;
    for (std::size_t n = 0; n < nodes.size(); ++n) sum += nodes[n]->has_force() ? action(n) : 0;
    return sum;
  };
  // Where two stretches meet, both take the same forces.
  const std::vector<Field> forces = make_fields(momenta_.space(), scales.size());
  std::vector<std::optional<std::uint64_t>> versions(scales.size());
  const auto add_force = [&](const Field& sum, int level, double weight) {
    if (std::exchange(versions[level], gauge_.version()) != gauge_.version()) {
      set_zero(forces[level]);
      for (std::size_t n = 0; n < nodes.size(); ++n) {
        if (level_of[n] == level && nodes[n]->has_force()) nodes[n]->add_force(forces[level], gauge_, 1);
      }
    }
    axpby(weight, forces[level], 1.0, sum);
  };

  const std::uint64_t number = ++trials_;
  copy(gauge_.modify(), path_.front());
  kernels_->draw_momenta(momenta_, {0, "tuning momenta", number});
  std::vector<double> energies;
  double seconds = shared_seconds(graph_.context(), [&] {
    energies.push_back(sum_over_terms([&](std::size_t n) {
      return nodes[n]->refresh(gauge_, {0, "tuning " + terms[n].name, number});
    }));
  });
  // The error of the energy is a new one after about this time.
  constexpr double memory = 0.15;
  const int steps = scales.front().steps;
  const double step = chain_.length() / steps;
  const int stretches = std::clamp<int>(std::lround(steps * step / memory), 1, steps);
  for (int n = 0; n < stretches; ++n) {
    scales.front().steps = (n + 1) * steps / stretches - n * steps / stretches;
    seconds += shared_seconds(graph_.context(),
                              [&] { chain_.integrate(scales, add_force, momenta_, scales.front().steps * step); });
    const double taken = shared_seconds(graph_.context(), [&] {
      energies.push_back(sum_over_terms([&](std::size_t i) { return nodes[i]->action(gauge_); }));
    });
    if (n == 0) seconds += taken;
    if (!std::isfinite(energies.back())) throw NotConverged("the energy is not finite");
  }

  // Far pairs of points count most, since they are most like the ends of a trajectory.
  double squares = 0;
  double weights = 0;
  for (int a = 0; a <= stretches; ++a) {
    for (int b = 0; b < a; ++b) {
      squares += std::pow((a - b) * (energies[a] - energies[b]), 2);
      weights += (a - b) * (a - b);
    }
  }
  const Trial made{energies.back() - energies.front(), squares / weights, (stretches + 1) / 2.0, seconds};
  if (uniform_pair({0, "tuning Metropolis", number}, 0, 0)[0] <= std::exp(-made.delta_h))
    copy(path_.front(), gauge_.links());
  return made;
}

}  // namespace trefoil::cli::hmc_tuning
