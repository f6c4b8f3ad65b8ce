// Hybrid Monte Carlo. A trajectory depends only on its number, the links, and the state of adaptive solvers.
#include <cmath>

#include "checkpoint.hpp"
#include "history.hpp"
#include "integrator.hpp"
#include "stop_request.hpp"
#include "trefoil/atomic_file.hpp"
#include "trefoil/blas.hpp"
#include "trefoil/context.hpp"
#include "trefoil/format.hpp"
#include "trefoil/measurement.hpp"
#include "trefoil/philox.hpp"
#include "trefoil/task.hpp"
#include "trefoil/timing.hpp"

namespace trefoil::hmc {
namespace {

Field copy_of(const Field& field) {
  Field result(field.space());
  copy(result, field);
  return result;
}

double kinetic_energy(const Field& momenta) { return norm2(momenta).read_real().front() / 4; }

class Hmc final : public Task {
 public:
  explicit Hmc(const Config& config)
      : config_(config),
        context_(config.context()),
        gauge_(config.node<GaugeField>("gauge")),
        gauge_kernels_(context_.service<GaugeKernels>()),
        kernels_(context_.service<DynamicsKernels>()),
        archives_(context_.service<Archives>()),
        action_(config, gauge_),
        integrator_(config, gauge_, action_),
        seed_(config.get<std::uint64_t>("seed")),
        length_(config.get<double>("length")),
        failed_path_(config.file("failed_field")) {
    for (int n = 0; config.has(text("measurements/{}", n)); ++n) {
      const std::string key = text("measurements/{}", n);
      measurements_.push_back({key, config.of(key + "/task"), config.node<Task>(key + "/task")});
    }
    adaptive_ = config.nodes_with<Adaptive>();
    if (config.has("checkpoint")) {
      if (!config.has("history")) config.settle("history", config.get<std::string>("checkpoint") + ".jsonl");
      checkpoint_.emplace(context_, writable_file("checkpoint"), gauge_, seed_, action_.definition(), adaptive_);
    }
    if (config.has("history")) history_path_ = writable_file("history");
  }

  void load() override { check_inputs(); }

  void check_inputs() override {
    if (checkpoint_ && checkpoint_->exists()) checkpoint_->require_same_chain();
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
    const StopRequest stop_request;
    std::optional<HistoryFile> file;
    if (history_path_) file.emplace(*history_path_, context_.communicator());
    report["history"] = Json::array();
    const int done = file ? begin_or_resume(*file, report) : 0;
    const int count = config_.get<int>("trajectories");
    bool stop = false;
    for (int number = done + 1; number <= count && !stop; ++number) {
      const Json entry = trajectory_or_failure(number, report);
      stop = number < count && StopRequest::on_any_rank(context_.communicator());
      const bool saves = checkpoint_ && (stop || number == count || due("checkpoint_every", number));
      if (file) file->append(entry, saves);
      report["history"].push_back(entry);
      if (saves) checkpoint_->save(entry);
      if (stop) context_.log().note(text("stopped by SIGTERM after trajectory {}", number));
    }
    if (StopRequest::on_any_rank(context_.communicator())) report["interrupted"] = true;
  }

 private:
  struct Measurement {
    std::string key;
    Config config;
    std::shared_ptr<Task> task;
  };

  std::string writable_file(std::string_view key) const {
    std::string path = config_.output_file(key);
    try {
      fail_together(context_.communicator(), [&] {
        if (context_.communicator().rank() == 0) const AtomicFile probe(path);
      });
    } catch (const std::runtime_error& error) {
      config_.fail(key, std::string(error.what()) + "; name a file in a folder that you may write to");
    }
    return path;
  }

  bool due(const std::string& key, int number) const {
    const int period = config_.get<int>(key);
    return period > 0 && number % period == 0;
  }

  /// Returns the number of trajectories that are done. A chain has a checkpoint before its history has a line, so a
  /// history without one is that of some other run.
  int begin_or_resume(HistoryFile& file, Json& report) const {
    if (!checkpoint_) {
      file.rewind_to(nullptr);
      return 0;
    }
    checkpoint_->remove_partial_files();
    if (!checkpoint_->exists()) {
      if (!file.empty()) {
        config_.fail("history", text("{} holds a chain whose checkpoint {} is missing; restore that, or move this away",
                                     *history_path_, checkpoint_->path()));
      }
      checkpoint_->save(nullptr);
      return 0;
    }
    const Json last = checkpoint_->restore();
    const int done = last.is_null() ? 0 : last.at("trajectory").get<int>();
    if (done > 0 && file.empty()) {
      context_.log().warn(text("{} was missing or empty; it now starts at trajectory {}", *history_path_, done));
      file.append(last, true);
    }
    report["history"] = file.rewind_to(last);
    report["resumed_after"] = done;
    context_.log().note(text("resuming from {} after trajectory {}", checkpoint_->path(), done));
    return done;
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
      const std::string path = text("{}.{}.ildg", failed_path_, number);
      std::string outcome = "The links are in " + path;
      try {
        archives_->write(path, "failed trajectory", {{{"failure", failure.what()}}}, gauge_->links());
        report["failed_field"] = path;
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
    const bool accepted = number <= config_.get<int>("always_accept_first") || uniform <= std::exp(-delta_h);
    Json entry = {{"trajectory", number},      {"version", history_version}, {"plaquette", 0},
                  {"delta_h", delta_h},        {"accepted", accepted},       {"seconds", 0},
                  {"terms", action_.account()}};
    if (!spectra.empty()) entry["spectra"] = spectra;
    const bool reverses = due("reversibility_every", number);
    if (reverses) entry["reversibility"] = reverse(momenta, start, kinetic, number);
    if (!accepted) copy(gauge_->modify(), start);
    if (!accepted || reverses) refresh_solvers();
    entry["plaquette"] = gauge_kernels_->plaquette(gauge_->links());
    return entry;
  }

  bool checks_spectrum(int number) const {
    return due("spectrum_every", number) || (number == 1 && config_.get<int>("spectrum_every") > 0);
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
    gauge_kernels_->project_to_su3(gauge_->modify());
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
      const Field before = copy_of(gauge_->links());
      const Stopwatch stopwatch;
      Json result = {{"type", measurement.config.get<std::string>("type")}, {"seconds", 0}};
      measurement.task->run(result);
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
  std::shared_ptr<const Archives> archives_;
  Action action_;
  Integrator integrator_;
  std::uint64_t seed_;
  double length_;
  std::string failed_path_;
  std::vector<Measurement> measurements_;
  AdaptiveNodes adaptive_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::string> history_path_;
};

TREFOIL_NODE("hmc", Hmc);

}  // namespace
}  // namespace trefoil::hmc
