// The pion correlators of staggered quarks with many masses, from one Krylov space. With m0 the lightest mass, S its
// Schur complement on the parity p of the source b, and q the other parity,
//
//   psi_p = (m / m0) [S + 2 (m^2 - m0^2) / m0]^-1 b_p,   psi_q = -D psi_p / 2 m.
//
// Each psi is then verified on its own operator, and improved on the slices where it is small.
#include <nlohmann/json.hpp>

#include "point_correlator.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"

namespace trefoil {
namespace {

class MultiMass final : public Task {
 public:
  explicit MultiMass(const Config& config)
      : masses_(config.json().at("masses").get<std::vector<double>>()),
        lightest_(std::ranges::min(masses_)),
        log_(config.context().log()) {
    const auto* staggered = ability<AntiHermitianHops>(*config.node<Operator>("operator"));
    if (staggered == nullptr)
      config.fail("operator", "only the masses of staggered quarks share a Krylov space; name hisq or naive_staggered");
    const auto solver = config.node<Solver>("solver");
    const MultiShift* multi_shift = multi_shift_of(*solver);
    if (multi_shift == nullptr) config.fail("solver", "this solver takes no shifts; use cg without a preconditioner");
    for (const double mass : masses_) loops_.emplace_back(config, staggered->with_mass(mass), *solver);
    site_ = source_site(config, loops_.front());
    parity_ = (site_[0] + site_[1] + site_[2] + site_[3]) % 2 == 0 ? Parity::even : Parity::odd;
    op_ = staggered->with_mass(lightest_);
    shifted_ = multi_shift->bind_shifts(schur_complement(op_, {parity_}));
  }

  std::size_t workspace() const override {
    return colours() * masses_.size() * half().bytes() +
           std::max(loops_.front().workspace(), op_->space().bytes() + shifted_->workspace(1, masses_.size()));
  }

  void run(Json& report) override {
    const auto fill = [&](int colour, const Field& b) { fill_point(b, site_, colour); };
    const auto origin = [&](int /*colour*/) { return site_[time_direction]; };
    const std::vector<std::vector<Field>> solutions = solve_together(report);
    std::vector<std::vector<double>> correlators(masses_.size());
    for (std::size_t n = 0; n < masses_.size(); ++n) {
      const auto guess = [&](int colour, const Field& psi) { expand(psi, solutions[colour][n], masses_[n]); };
      const auto add = [&](int /*colour*/, const Field& psi) { add_squares(correlators[n], psi, site_); };
      loops_[n].run_by_slice(colours(), fill, add, report["checks"][n], origin, {.guess = guess});
    }
    report["correlators"] = correlators;
    report["axes"]["correlators"] = {"mass", "t"};
    report["coordinates"]["mass"] = masses_;
  }

 private:
  int colours() const { return op_->space().components; }
  Space half() const { return op_->space().with(sites_of(parity_)); }

  /// By colour and mass.
  std::vector<std::vector<Field>> solve_together(Json& report) const {
    std::vector<double> shifts = masses_;
    for (double& shift : shifts) shift = 2 * (shift - lightest_) * (shift + lightest_) / lightest_;
    std::vector<std::vector<Field>> solutions;
    const Field b(op_->space());
    int iterations = 0;
    for (int colour = 0; colour < colours(); ++colour) {
      fill_point(b, site_, colour);
      const auto results =
          shifted_->solve(solutions.emplace_back(make_fields(half(), shifts.size())), b[parity_], shifts);
      iterations += std::ranges::max(results, {}, &SolveResult::iterations).iterations;
    }
    report["shared_iterations"] = iterations;
    log_.note(text("{} masses together in {} iterations", masses_.size(), iterations));
    return solutions;
  }

  void expand(const Field& psi, const Field& shifted_solution, double mass) const {
    const Field other = psi[opposite(parity_)];
    axpby(mass / lightest_, shifted_solution, 0.0, psi[parity_]);
    ability<EvenOddBlocks>(*op_)->off_diagonal(other, psi[parity_], Adjoint::no);
    axpby(-1 / (2 * mass), other, 0.0, other);
  }

  std::vector<double> masses_;
  double lightest_;
  Log& log_;
  std::vector<SourceLoop> loops_;
  Coordinate site_{};
  Parity parity_ = Parity::even;
  OperatorPtr op_;  ///< Of the lightest mass.
  std::unique_ptr<BoundMultiShift> shifted_;
};

TREFOIL_NODE("multi_mass", MultiMass);

}  // namespace
}  // namespace trefoil
