// The staggered operators M = 2 m + D as docs/fermions.md states them, with every path of the smearing walked link by
// link.
#include "block_operator.hpp"
#include "forces.hpp"
#include "path_sums.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"

namespace trefoil::reference {
namespace {

/// Adds a link along d, wrapped in the staples of `sides`, and then in all further ones.
void add_wrapped(std::vector<WeightedPath>& paths, int d, const std::vector<Step>& sides,
                 const std::array<double, 4>& weights, double lepage) {
  const auto add = [&](double weight, const std::vector<Step>& out) {
    std::vector<Step> steps = out;
    steps.push_back({d, +1});
    for (std::size_t n = out.size(); n-- > 0;) steps.push_back({out[n].direction, -out[n].sign});
    paths.push_back({weight, steps});
  };
  add(weights.at(sides.size()), sides);
  if (sides.size() == 1 && lepage != 0) add(lepage, {sides[0], sides[0]});
  for (int e = 0; e < dimensions; ++e) {
    if (e == d || std::ranges::count(sides, e, &Step::direction) > 0) continue;
    for (const int sign : {+1, -1}) {
      std::vector<Step> more = sides;
      more.push_back({e, sign});
      add_wrapped(paths, d, more, weights, lepage);
    }
  }
}

PathSum fattening(double one_link, double lepage) {
  PathSum sum{.depth = 2};
  for (int d = 0; d < dimensions; ++d)
    add_wrapped(sum.paths[d], d, {}, {one_link, 1.0 / 16, 1.0 / 64, 1.0 / 384}, lepage);
  return sum;
}

PathSum straight_line(double weight, int length) {
  PathSum sum{.depth = length};
  for (int d = 0; d < dimensions; ++d) sum.paths[d] = {{weight, std::vector<Step>(length, {d, +1})}};
  return sum;
}

/// The links of D, shared by all precisions and masses.
struct StaggeredLinks {
  /// The hops of one length. Their links are a sum over W, or for naive quarks over U.
  struct Hop {
    int length;
    PathSum sum;
    std::optional<HostField> links = std::nullopt;
  };

  explicit StaggeredLinks(std::optional<double> epsilon) : smeared(epsilon.has_value()) {
    hops.push_back({1, epsilon ? fattening(1 + *epsilon / 8, -1.0 / 8) : straight_line(1, 1)});
    if (epsilon) hops.push_back({3, straight_line(-(1 + *epsilon) / 24, 3)});
  }

  void follow(const GaugeField& gauge) {
    if (version == gauge.version()) return;
    const Field w = smeared ? unitary_part(first.of(gauge.links())) : gauge.links();
    for (Hop& hop : hops) hop.links.emplace(hop.sum.of(w), hop.length);
    version = gauge.version();
  }

  bool smeared;
  PathSum first = fattening(1.0 / 8, 0);
  std::vector<Hop> hops;
  std::optional<std::uint64_t> version;
};

class TextbookStaggered final : public BlockOperator, public AntiHermitianHops {
 public:
  explicit TextbookStaggered(const Config& config)
      : TextbookStaggered(config, std::make_shared<StaggeredLinks>(config.find<double>("epsilon")),
                          config.get<double>("mass"), Precision::double_) {}
  TextbookStaggered(const Config& config, std::shared_ptr<StaggeredLinks> links, double mass, Precision precision)
      : BlockOperator(config, 3, precision, links->hops.back().length), links_(std::move(links)), mass_(mass) {}

  double mass() const override { return mass_; }
  OperatorPtr with_mass(double mass) const override {
    return std::make_shared<TextbookStaggered>(config_, links_, mass, space().precision);
  }
  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<TextbookStaggered>(config_, links_, mass_, precision);
  }
  std::size_t derivative_workspace(std::size_t /*pairs*/) const override { return 8 * gauge().link_space().bytes(); }

  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& /*trace_log*/) const override {
    const Field& u = gauge().links();
    const Field v = links_->smeared ? links_->first.of(u) : u;
    const Field w = links_->smeared ? unitary_part(v) : u;
    const Field gradient(u.space());
    set_zero(gradient);
    for (const auto& hop : links_->hops) hop.sum.pull_back(gradient, hop_gradient(left, right, hop.length), w);
    if (links_->smeared) {
      const Field on_v = through_unitary_part(gradient, v);
      set_zero(gradient);
      links_->first.pull_back(gradient, on_v, u);
    }
    const HostField links(u);
    const HostField g(gradient);
    add_to_force(force, [&](const Coordinate& x, int d) -> Link { return links.link(x, d) * g.link(x, d).adjoint(); });
  }

 private:
  using Colours = Eigen::Vector3cd;

  double eta(const Coordinate& local_site, int d) const {
    Coordinate site = local_site;
    for (int e = 0; e < dimensions; ++e) site[e] += space().lattice->origin()[e];
    const auto [x, y, z, t] = site;
    return std::array{t, t + x, t + x + y, 0}[d] % 2 == 0 ? 1 : -1;
  }

  Values local(const Values& psi, bool inverse, Adjoint /*adjoint*/) const override {
    return (inverse ? 1 / (2 * mass_) : 2 * mass_) * psi;
  }

  SiteFunction hops(const Field& field, Adjoint adjoint) const override {
    links_->follow(gauge());
    return [this, adjoint, psi = HostField(field, links_->hops.back().length)](const Coordinate& x) -> Values {
      Colours sum = Colours::Zero();
      for (const auto& [length, paths, links] : links_->hops) {
        for (int d = 0; d < dimensions; ++d) {
          const Coordinate behind = shifted(x, d, -length);
          sum += eta(x, d) * phase(x, d, length) * links->link(x, d) * Colours(psi.at(shifted(x, d, length)));
          sum -= eta(x, d) * phase(x, d, -length) * links->link(behind, d).adjoint() * Colours(psi.at(behind));
        }
      }
      return (adjoint == Adjoint::no ? 1.0 : -1.0) * sum;
    };
  }

  /// Of sum Re left^dagger D right, with respect to the links of one length.
  Field hop_gradient(Fields left, Fields right, int length) const {
    Field gradient(gauge().link_space());
    set_zero(gradient);
    for (std::size_t n = 0; n < left.size(); ++n) {
      const HostField l(left[n], length);
      const HostField r(right[n], length);
      const HostField before(gradient);
      set_each_link(gradient, [&](const Coordinate& x, int d) -> Link {
        const Coordinate ahead = shifted(x, d, length);
        const Link outer =
            Colours(l.at(x)) * Colours(r.at(ahead)).adjoint() - Colours(r.at(x)) * Colours(l.at(ahead)).adjoint();
        return before.link(x, d) + eta(x, d) * conj(phase(x, d, length)) * outer;
      });
    }
    return gradient;
  }

  std::shared_ptr<StaggeredLinks> links_;
  double mass_;
};

TREFOIL_NODE("hisq", TextbookStaggered);
using TextbookNaive = TextbookStaggered;
TREFOIL_NODE("naive_staggered", TextbookNaive);

}  // namespace
}  // namespace trefoil::reference
