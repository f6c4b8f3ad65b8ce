#include "hops.hpp"

#include <cmath>
#include <list>

#include "link_kernels.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/boundary.hpp"

namespace trefoil::hisq {
namespace {

/// What the nodes of a context have built, for as long as one of them holds it.
struct SharedLinks : Component {
  static constexpr const char* service = "staggered_links";

  struct Entry {
    const GaugeField* gauge;
    std::optional<double> epsilon;  ///< Absent for naive hops.
    std::array<Complex, 4> boundary_phases;
    std::weak_ptr<const SmearedLinks> smeared;
    std::weak_ptr<Hops> hops;
  };
  std::list<Entry> entries;
};

TREFOIL_SERVICE(SharedLinks::service, SharedLinks);

}  // namespace

std::shared_ptr<Hops> Hops::of(const Config& config, bool smeared) {
  const auto gauge = config.node<GaugeField>("gauge");
  require_halo_depth(*gauge->link_space().lattice, reach(smeared), config.path());
  const std::optional<double> epsilon = config.find<double>("epsilon");
  const std::array<Complex, 4> phases = boundary_phases(config);
  auto& entries = config.context().service<SharedLinks>()->entries;
  entries.remove_if([](const auto& entry) { return entry.hops.expired(); });
  std::shared_ptr<const SmearedLinks> links;
  for (const SharedLinks::Entry& entry : entries) {
    if (entry.gauge != gauge.get()) continue;
    if (entry.epsilon == epsilon && entry.boundary_phases == phases) return entry.hops.lock();
    if (smeared && !links) links = entry.smeared.lock();
  }
  if (smeared && !links) links = std::make_shared<SmearedLinks>(gauge);
  auto hops = std::make_shared<Hops>(config, links, epsilon.value_or(0));
  entries.push_back({gauge.get(), epsilon, phases, links, hops});
  return hops;
}

Hops::Hops(const Config& config, std::shared_ptr<const SmearedLinks> smeared, double epsilon)
    : gauge_(config.node<GaugeField>("gauge")),
      smeared_(std::move(smeared)),
      dynamics_(config.context().service<DynamicsKernels>()),
      boundary_phases_(boundary_phases(config)),
      epsilon_(epsilon) {
  for (int steps = 1; steps <= depth(); ++steps) shell_plans_.push_back(make_shell_plan(gauge_->link_space(), steps));
}

Space Hops::vectors(Precision precision) const {
  return {gauge_->link_space().backend, gauge_->link_space().lattice, 3, precision};
}

Space Hops::provide(Precision precision) {
  Copy& copy = copies_[static_cast<int>(precision)];
  if (!copy.kernels) copy.kernels = make_hop_kernels(vectors(precision), smeared_ != nullptr);
  return vectors(precision);
}

/// An entry of a matrix is at most its Frobenius norm. A NaN shows only in the mean of those.
HopLinks Hops::links() const {
  const Field& one_link = smeared_ ? smeared_->x->links() : gauge_->links();
  const LinkNorms norms = dynamics_->link_norms(one_link);
  const double bound = std::isfinite(norms.root_mean_square) ? norms.largest + std::abs(epsilon_) / 8 : std::nan("");
  if (!smeared_) return {one_link, boundary_phases_, bound};
  return {smeared_->w->links(), boundary_phases_, bound, one_link, epsilon_ / 8, long_weight()};
}

std::optional<Scalars> Hops::run(const Pass& pass) {
  Copy& copy = copies_[static_cast<int>(pass.out.space().precision)];
  if (copy.version != gauge_->version()) {
    copy.kernels->prepare(links());
    copy.version = gauge_->version();
  }
  std::optional<Scalars> norms = copy.kernels->run(pass);
  if (norms) norms->sum_over(gauge_->link_space().lattice->communicator());
  return norms;
}

std::size_t Hops::workspace() const {
  if (!smeared_) return border_bytes(gauge_->link_space(), 1);
  return std::max(smeared_->x->derive_workspace(), 2 * border_bytes(gauge_->link_space(), reach(true)));
}

void Hops::add_force(const Field& force, Fields left, Fields right) const {
  const Field gradient(force.space());
  if (!smeared_) {
    hop_gradient(shell_plans_[0], gradient, left, right, boundary_phases_);
    return add_gradient(force, gradient, gauge_->links());
  }
  const Field on_w(force.space());
  set_zero(on_w);
  hop_gradient(shell_plans_[2], gradient, left, right, boundary_phases_);
  pull_back_long_links(shell_plans_[1], on_w, gradient, smeared_->w->links(), long_weight());
  hop_gradient(shell_plans_[0], gradient, left, right, boundary_phases_);
  axpby(epsilon_ / 8, gradient, 1.0, on_w);
  add_gradient(force, smeared_->pulled_back(gradient, on_w), gauge_->links());
}

std::size_t Hops::force_workspace(std::size_t pairs) const {
  const Space& links = gauge_->link_space();
  const std::size_t shells = 2 * pairs * ShellPlan::bytes(vectors(Precision::double_), Reach::ahead, depth());
  if (!smeared_) return links.bytes() + shells;
  // A job adds `workspace` to this, but the links are derived before anything is pulled back through them.
  const std::size_t pulling = std::max(smeared_->workspace(), workspace()) - workspace();
  return 2 * links.bytes() + std::max({shells, 2 * ShellPlan::bytes(links, Reach::planes, 2), pulling});
}

}  // namespace trefoil::hisq
