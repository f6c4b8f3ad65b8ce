// The nodes `lanczos` and `arnoldi`: their keys, what they refuse, and their part of the report.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "search.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::eigen {
namespace {

struct SearchRecord {
  std::string path;  ///< Of the node.
  SolverStatistics statistics;
  int restarts = 0;
  std::optional<Chebyshev> polynomial;  ///< Of the last search.
};

class BoundSearch final : public BoundEigensolver {
 public:
  BoundSearch(OperatorPtr op, OperatorPtr inner, const SearchSettings& settings, std::shared_ptr<SearchRecord> record,
              Log& log)
      : op_(std::move(op)), inner_(std::move(inner)), settings_(settings), record_(std::move(record)), log_(log) {}

  int count() const override { return settings_.count; }
  std::size_t workspace() const override { return Search::workspace(*op_, *inner_, settings_); }

  Spectrum solve() override {
    const ProfileRange range(*op_->space().backend, record_->path);
    const SolverStatistics::Timer timer(record_->statistics, 1);
    Search search(op_, inner_, settings_, record_->statistics, log_);
    Spectrum spectrum = search.run();
    record_->restarts += search.restarts();
    record_->polynomial = search.polynomial();
    return spectrum;
  }

 private:
  OperatorPtr op_;
  OperatorPtr inner_;
  SearchSettings settings_;
  std::shared_ptr<SearchRecord> record_;
  Log& log_;
};

class KrylovEigensolver : public Eigensolver {
 public:
  KrylovEigensolver(const Config& config, bool hermitian)
      : path_(config.path()),
        basis_(config.find<int>("basis")),
        tolerance_(config.find<double>("tolerance")),
        precision_(config.find<Precision>("precision")),
        settings_{.count = config.get<int>("count"),
                  .shape = {.capacity = 0, .block = config.get<int>("block"), .hermitian = hermitian},
                  .highest = config.get<std::string>("end") == "highest",
                  .by_modulus = config.find<std::string>("order") == "modulus",
                  .max_restarts = config.get<int>("max_restarts"),
                  .largest_degree = config.find<int>("chebyshev").value_or(0),
                  .seed = config.get<std::uint64_t>("seed")},
        log_(config.context().log()) {
    record_->path = path_;
    if (basis_ && *basis_ < least_basis()) {
      config.fail("basis",
                  text("{} vectors leave no room to search; use count + 2 block = {} or more", *basis_, least_basis()));
    }
  }

  bool hermitian() const override { return settings_.shape.hermitian; }

  std::unique_ptr<BoundEigensolver> bind(OperatorPtr op, Role role) const override {
    if (hermitian() && !op->positive()) {
      throw InputError(path_,
                       "lanczos needs a Hermitian operator, and the one that it is used on is not known to be one; "
                       "use arnoldi, or wrap the operator in a node of type normal");
    }
    constexpr double tolerance_for_deflation = 1e-6;
    SearchSettings settings = settings_;
    settings.verified = role == Role::verified;
    settings.tolerance = tolerance_.value_or(settings.verified ? default_tolerance : tolerance_for_deflation);
    settings.shape.capacity = basis_in(op->space());
    return std::make_unique<BoundSearch>(op, iteration_operator(op, precision_, path_), settings, record_, log_);
  }

  void describe(Json& report) const override {
    record_->statistics.describe(report);
    if (report.empty()) return;
    report["restarts"] = record_->restarts;
    if (const std::optional<Chebyshev>& polynomial = record_->polynomial) {
      const std::pair<double, double> window = std::minmax({polynomial->near(), polynomial->far()});
      report["chebyshev"] = {{"degree", polynomial->degree()}, {"window", window}};
    }
  }

  std::optional<std::string> end() const final { return settings_.highest ? "highest" : "lowest"; }

 private:
  int least_basis() const { return settings_.count + 2 * settings_.shape.block; }

  int basis_in(const Space& space) const {
    const int block = settings_.shape.block;
    const std::int64_t sites = volume(space.lattice->global()) / (space.sites == Sites::all ? 1 : 2);
    const std::int64_t dimension = sites * space.components;
    const std::int64_t room = dimension - block;
    if (least_basis() > room) {
      throw InputError(path_ + "/count",
                       text("count + 3 block exceeds {}, the dimension of the operator; lower either", dimension));
    }
    if (basis_ && *basis_ > room) {
      throw InputError(path_ + "/basis", text("the operator has the dimension {}; use {} or less", dimension, room));
    }
    return basis_.value_or(static_cast<int>(std::min<std::int64_t>(2 * settings_.count + 8 * block + 16, room)));
  }

  std::string path_;
  std::optional<int> basis_;
  std::optional<double> tolerance_;
  std::optional<Precision> precision_;
  SearchSettings settings_;  ///< Those that do not depend on the operator.
  std::shared_ptr<SearchRecord> record_ = std::make_shared<SearchRecord>();
  Log& log_;
};

class Lanczos final : public KrylovEigensolver {
 public:
  explicit Lanczos(const Config& config) : KrylovEigensolver(config, true) {}
};

class Arnoldi final : public KrylovEigensolver {
 public:
  explicit Arnoldi(const Config& config) : KrylovEigensolver(config, false) {}
};

TREFOIL_NODE("lanczos", Lanczos);
TREFOIL_NODE("arnoldi", Arnoldi);

}  // namespace
}  // namespace trefoil::eigen
