// The state that all users of a multigrid node share, and its life cycle.
#pragma once

#include <map>

#include "coarsening.hpp"
#include "deflation.hpp"
#include "relaxation.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/linear/adaptive.hpp"

namespace trefoil::multigrid {

/// What the archive of a setup calls itself.
inline constexpr const char* setup_kind = "multigrid setup";

/// The ability of a multigrid node to name the operator that its setup runs on.
class SetUpFor {
 public:
  virtual OperatorPtr setup_operator() const = 0;

 protected:
  ~SetUpFor() = default;
};

class Hierarchy {
 public:
  /// The work that is due before the next use.
  enum class Due { nothing, refresh, setup };

  /// `config` has its levels settled.
  Hierarchy(const Config& config, const OperatorPtr& op, const std::vector<Aggregation>& aggregations);

  const std::vector<std::shared_ptr<Coarsening>>& levels() const { return levels_; }
  const std::string& path() const { return config_.path(); }
  bool falls_back() const { return config_.get<bool>("fallback"); }
  /// Null without deflation.
  const std::shared_ptr<LowModes>& low_modes() const { return low_modes_; }

  /// Notes a change of the links, and does what is due. Collective.
  void prepare();
  void request(Due due) { state_.due = std::max(state_.due, due); }

  /// As BoundSolver::review. `system` names the operator that was solved.
  bool review(const std::string& system, const Outcome& outcome);

  /// As in Adaptive.
  Snapshot snapshot() const;
  void resume(const Json& state);
  std::size_t workspace() const;

  void describe(Json& report) const;

 private:
  struct State {
    Due due = Due::setup;
    bool ready = false;
    int setups = 0;
    int age = 0;           ///< The changes of the links since the vectors were last improved.
    bool slowed = false;   ///< Whether the iterations have grown by more than the policy allows.
    double fitted = 0;     ///< `roughness` just after the last setup or refresh.
    double unrelated = 0;  ///< That of noise.
    std::map<std::string, double> first_costs = {};  ///< Iterations per digit of each system's first solve since then.
  };

  struct Level {
    Relaxation setup;
    Relaxation refresh;
  };

  Origin origin() const { return ability<Stencil>(*op_)->origin(); }
  double roughness() const;
  double drift_at(double roughness) const;
  Due judge_new_links() const;
  void start_vectors(std::size_t level) const;
  void relax(const Relaxation& relaxation, std::size_t level, const std::string& step) const;
  void set_up();
  void refresh();
  void improve(const Relaxation& finest, Relaxation Level::*coarse, int passes, const std::string& step);
  void adapt();

  Config config_;
  OperatorPtr op_;
  std::vector<std::shared_ptr<Coarsening>> levels_;
  std::vector<Level> relaxations_;
  std::optional<Relaxation> bootstrap_;  ///< By the cycle itself.
  std::shared_ptr<LowModes> low_modes_;
  State state_;
  std::optional<Origin> seen_;
  bool adopted_ = false;  ///< Whether the prolongators are those of the vectors.
  int setups_ = 0;
  int refreshes_ = 0;
  int retries_ = 0;
  double seconds_ = 0;
};

}  // namespace trefoil::multigrid
