// Hybrid Monte Carlo. A trajectory depends only on its number, the links, and the state of adaptive solvers.
#include <cmath>
#include <utility>

#include "action.hpp"
#include "chain_store.hpp"
#include "distribution.hpp"
#include "first_rank.hpp"
#include "integrator.hpp"
#include "schemes.hpp"
#include "stop_request.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/file/file_lock.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/measure/measurement.hpp"

namespace trefoil::hmc {
namespace {

Field copy_of(const Field& field) {
  Field result(field.space());
  copy(result, field);
  return result;
}

double kinetic_energy(const Field& momenta) { return norm2(momenta).read_real().front() / 4; }

/// The task's keys that say how a trajectory is integrated, for the history.
Json integrator_settings(const Config& config, const Action& action) {
  Json levels = config.json().at("levels");
  for (int level = 0; level < std::ssize(levels); ++level) levels[level]["terms"] = action.splitting(level);
  return {{"length", config.get<double>("length")}, {"levels", levels}};
}

class Hmc final : public Task, public Exclusive, public TunableChain {
 public:
  explicit Hmc(const Config& config)
      : config_(config),
        context_(config.context()),
        gauge_(modifiable_gauge(config, "gauge")),
        gauge_kernels_(context_.service<GaugeKernels>()),
        kernels_(context_.service<DynamicsKernels>()),
        action_(config, gauge_),
        integrator_(context_, time_scales_of(config), gauge_, std::bind_front(&Action::add_force, &action_)),
        seed_(config.get<std::uint64_t>("seed")),
        length_(config.get<double>("length")),
        first_(config.get<int>("first_trajectory")),
        last_(first_ - 1 + config.get<int>("trajectories")),
        action_description_(Distribution(action_.definition()).description()),
        settings_(integrator_settings(config, action_)),
        measurements_(measurements_of(config)),
        adaptive_(config.nodes_with<Adaptive>()),
        store_(config, gauge_, {seed_, first_, action_.definition()}, adaptive_, numbered_files()) {}

  /// Whoever reserves the files means to run the task, so from here on a signal waits for it.
  std::shared_ptr<const void> reserve() override {
    std::shared_ptr<const void> files = store_.reserve();
    waiting_ = std::make_unique<StopRequest>(StopRequest::Chain::waiting);
    return files;
  }

  void check_inputs() override {
    ChainStore::Start start = survey();
    // Files that stay reserved are still the same when the task runs.
    if (store_.reserved()) surveyed_ = std::move(start);
  }

  void load() override {
    if (!surveyed_) check_inputs();
  }

  std::size_t workspace() const override {
    const std::size_t links = gauge_->links().space().bytes();
    const std::size_t fields = config_.get<int>("reversibility_every") > 0 ? 3 : 2;
    std::size_t adapting = 0;
    for (const auto& [path, node] : adaptive_) adapting = std::max(adapting, links + node->workspace());
    std::size_t most = fields * links + integrator_.workspace() + std::max(action_.workspace(), adapting);
    for (const Measurement& measurement : measurements_) most = std::max(most, links + measurement.task->workspace());
    return most;
  }

  void run(Json& report) override {
    const StopRequest stop_request(StopRequest::Chain::running);
    waiting_.reset();
    std::string stop = StopRequest::reason(context_.communicator());
    const std::shared_ptr<const void> reservation = store_.reserve();
    const ChainStore::Start start = surveyed_ ? *std::exchange(surveyed_, std::nullopt) : store_.survey(last_);
    const Stopwatch since_start = std::exchange(since_built_, std::nullopt).value_or(Stopwatch());
    report["chain"] = chain_ = start.chain;
    ChainStore::Recording recording(store_, start, report);
    if (start.last.contains("integrator") && start.last["integrator"] != settings_ && start.next <= last_) {
      retuned_at_ = start.next;
      context_.log().note(text("the integrator changes with trajectory {}", start.next));
    }

    double longest = 0;
    int number = start.next;
    for (Stopwatch lap; number <= last_ && stop.empty(); ++number) {
      const Json entry = trajectory_or_failure(number, report);
      longest = std::max(longest, std::exchange(lap, {}).seconds());
      if (number < last_) stop = reason_to_stop(since_start.seconds() + longest);
      recording.add(entry, !stop.empty() || number == last_ || due("checkpoint_every", number));
      report["history"].push_back(entry);
    }
    if (stop.empty()) stop = StopRequest::reason(context_.communicator());
    if (!stop.empty()) {
      context_.log().note(text("stopped by {} after trajectory {}", stop, number - 1));
      report["interrupted"] = true;
      report["stopped_by"] = stop;
    }
    for (const auto& [path, output] : config_.nodes_with<LabelledOutput>()) {
      output->set_label(*gauge_, {number - 1, "", text("{}; the end of the chain {}", action_description_, chain_)});
    }
  }

  GaugeField& gauge() const override { return *gauge_; }
  double length() const override { return length_; }
  std::string distribution() const override { return action_description_; }
  std::vector<TimeScale> time_scales() const override { return time_scales_of(config_); }
  std::vector<std::vector<std::string>> term_keys() const override { return action_.keys(); }
  std::vector<Scheme> schemes() const override { return schemes_to_try(); }

  void read_checkpoint() override {
    const std::shared_ptr<const void> reservation = reserve();
    if (const ChainStore::Start start = store_.survey(last_); start.from != ChainStore::Start::From::job)
      store_.restore(start);
  }

  void integrate(const std::vector<TimeScale>& scales, const LevelForce& force, const Field& momenta,
                 double length) const override {
    Integrator(context_, scales, gauge_, force).integrate(momenta, length, [](double /*time*/) {});
  }

  void write(Json& task, const std::vector<TimeScale>& scales, const std::vector<Json>& terms) const override {
    task["levels"] = levels_of(scales, terms);
  }

 private:
  struct Measurement {
    std::string key;
    Config config;
    std::shared_ptr<Task> task;
    std::optional<std::string> stem;  ///< Of the files that it writes.
  };

  static std::vector<Measurement> measurements_of(const Config& config) {
    std::vector<Measurement> measurements;
    for (int n = 0; config.has(text("measurements/{}", n)); ++n) {
      const std::string key = text("measurements/{}", n);
      const std::shared_ptr<Task> task = config.node<Task>(key + "/task");
      auto* output = dynamic_cast<NumberedOutput*>(task.get());
      measurements.push_back({key, config.of(key + "/task"), task,
                              output != nullptr ? std::optional(output->join_chain()) : std::nullopt});
    }
    return measurements;
  }

  std::vector<NumberedFiles> numbered_files() const {
    std::vector<NumberedFiles> files;
    for (const auto& [key, config, task, stem] : measurements_) {
      if (stem) files.push_back({config.path("path"), *stem, config_.get<int>(key + "/every")});
    }
    return files;
  }

  /// The reservation ends at once, so that a check keeps no run from starting.
  ChainStore::Start survey() {
    store_.reserve();
    return store_.survey(last_);
  }

  bool due(const std::string& key, int number) const {
    const int period = config_.get<int>(key);
    return period > 0 && number % period == 0;
  }

  /// Empty if there is none. `expected_seconds` is when one more trajectory would end.
  std::string reason_to_stop(double expected_seconds) const {
    const bool late = config_.has("wall_time") && expected_seconds > config_.get<double>("wall_time");
    return StopRequest::reason(context_.communicator(), late ? "wall_time" : "");
  }

  /// After a failure, the links that caused it are saved, and the trajectory has not happened.
  Json trajectory_or_failure(int number, Json& report) {
    try {
      const Stopwatch stopwatch;
      Json entry = trajectory(number);
      entry["seconds"] = stopwatch.seconds();
      context_.log().note(text("trajectory {}: plaquette {:.9f}, delta H {:+.3e}, {}, {:.3g} s", number,
                               entry["plaquette"].get<double>(), entry["delta_h"].get<double>(),
                               entry["accepted"].get<bool>() ? "accepted" : "rejected", stopwatch.seconds()));
      measure(number, entry);
      return entry;
    } catch (const NotConverged& failure) {
      std::string outcome;
      try {
        const std::string path = store_.save_failed_field(number, failure.what());
        report["failed_field"] = path;
        outcome = "The links are in " + path;
      } catch (const std::runtime_error& error) {
        outcome = text("The links are not saved: {}", error.what());
      }
      throw NotConverged(text("trajectory {}: {}. {}", number, failure.what(), outcome));
    }
  }

  Json trajectory(int number) {
    // Whatever derives from the links sees a change here, as it does after a restart.
    const Field start = copy_of(gauge_->modify());
    const std::string purpose = config_.path() + " hmc ";
    const Json spectra = checks_spectrum(number) ? action_.spectra() : Json::object();
    const Field momenta(start.space());
    kernels_->draw_momenta(momenta, {seed_, purpose + "momenta", static_cast<std::uint64_t>(number)});
    const double kinetic = kinetic_energy(momenta);
    action_.refresh(seed_, purpose + "term ", number);

    const double delta_h = evolve(momenta, kinetic, number);
    const double uniform = uniform_pair({seed_, purpose + "Metropolis", static_cast<std::uint64_t>(number)}, 0, 0)[0];
    const bool forced = number - first_ < config_.get<int>("always_accept_first");
    const bool accepted = forced || uniform <= std::exp(-delta_h);
    Json entry = {{"trajectory", number}, {"version", history_version}, {"chain", chain_},
                  {"plaquette", 0},       {"delta_h", delta_h},         {"accepted", accepted},
                  {"seconds", 0},         {"terms", action_.account()}, {"integrator", settings_}};
    if (forced) entry["forced"] = true;
    if (!spectra.empty()) entry["spectra"] = spectra;
    const bool reverses = due("reversibility_every", number);
    if (reverses) entry["reversibility"] = reverse(momenta, start, kinetic, number);
    if (!accepted) copy(gauge_->modify(), start);
    if (!accepted || reverses) refresh_solvers();
    entry["plaquette"] = gauge_kernels_->plaquette(gauge_->links());
    return entry;
  }

  bool checks_spectrum(int number) const {
    return due("spectrum_every", number) ||
           ((number == first_ || number == retuned_at_) && config_.get<int>("spectrum_every") > 0);
  }

  /// Returns H at the end, less H at the start of the trajectory.
  double evolve(const Field& momenta, double first_kinetic_energy, int number) {
    constexpr double rounding = 1e-9;
    const int refreshes = config_.get<int>("solver_refreshes");
    int refreshed = 0;
    integrator_.integrate(momenta, length_, [&](double time) {
      if (const int wanted = static_cast<int>(refreshes * time / length_ + rounding); wanted > refreshed) {
        refreshed = wanted;
        refresh_solvers();
      }
      if (context_.log().wants_progress()) {
        context_.log().progress(text("hmc: trajectory {}, time {:.3f} of {}", number, time, length_));
      }
    });
    project_links(*gauge_kernels_, gauge_->modify(), *gauge_);
    const double delta_h = kinetic_energy(momenta) - first_kinetic_energy + action_.change();
    if (!std::isfinite(delta_h)) throw NotConverged("delta H is not finite; check the couplings, or use more steps");
    return delta_h;
  }

  /// Integrates back, and measures how far from the start that ends. The links stay as they are.
  Json reverse(const Field& momenta, const Field& start, double first_kinetic_energy, int number) {
    const Field end = copy_of(gauge_->links());
    axpby(-1.0, momenta, 0.0, momenta);
    const double delta_h = evolve(momenta, first_kinetic_energy, number);
    axpby(-1.0, start, 1.0, gauge_->modify());
    const double distance = kernels_->link_norms(gauge_->links()).largest;
    copy(gauge_->modify(), end);
    return {{"links", distance}, {"delta_h", delta_h}};
  }

  void refresh_solvers() const {
    for (const auto& [path, node] : adaptive_) node->refresh();
  }

  void measure(int number, Json& entry) const {
    for (const Measurement& measurement : measurements_) {
      if (!due(measurement.key + "/every", number)) continue;
      if (auto* numbered = dynamic_cast<PerTrajectory*>(measurement.task.get())) numbered->set_trajectory(number);
      if (auto* output = dynamic_cast<LabelledOutput*>(measurement.task.get())) {
        output->set_label(*gauge_, {number, chain_, action_description_});
      }
      std::optional<KeptFile> kept;
      if (measurement.stem) {
        on_first_rank(context_.communicator(),
                      [&] { kept.emplace(numbered_name(*measurement.stem, number), context_.log()); });
      }
      const Field before = copy_of(gauge_->links());
      const Stopwatch stopwatch;
      Json result = {{"type", measurement.config.get<std::string>("type")},
                     {"index", &measurement - measurements_.data()},
                     {"seconds", 0}};
      try {
        measurement.task->run(result);
      } catch (const NotConverged& failure) {
        throw NotConverged(text("the measurement {}: {}", measurement.config.path(), failure.what()));
      }
      if (axpby_norm2(1.0, gauge_->links(), -1.0, before).read_real().front() != 0) {
        throw InputError(measurement.config.path(), "a measurement has changed the links; make it a task of its own");
      }
      result["seconds"] = stopwatch.seconds();
      entry["measurements"].push_back(std::move(result));
    }
  }

  Config config_;
  Context& context_;
  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<const GaugeKernels> gauge_kernels_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  Action action_;
  Integrator integrator_;
  std::uint64_t seed_;
  double length_;
  int first_;
  int last_;
  int retuned_at_ = 0;  ///< The first trajectory with other settings than its checkpoint's.
  std::string action_description_;
  Json settings_;
  std::vector<Measurement> measurements_;
  AdaptiveNodes adaptive_;
  ChainStore store_;
  std::optional<ChainStore::Start> surveyed_;
  std::unique_ptr<StopRequest> waiting_;
  std::optional<Stopwatch> since_built_ = Stopwatch();  ///< The first run counts its wall time from there.
  std::string chain_;
};

TREFOIL_NODE("hmc", Hmc);

}  // namespace
}  // namespace trefoil::hmc
