// APE and HYP smearing. An inner level of HYP is three fields, n = 1, 2, 3. On the links along d, field n has
//
//   in the level below the last   V_d^{d xor n}, which leaves out the plane n,
//   in the level below that       the link that is smeared in the plane n alone.
#include "projection.hpp"
#include "staples.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/service/ape.hpp"

namespace trefoil {
namespace {

/// V = P[(1 - alpha) U + alpha (the mean of the staples)]
struct SmearAndProject {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  [[maybe_unused]] static constexpr int gpu_registers = 168;

  /// The bordered fields that the staples of one plane are made of.
  struct Material {
    Links middle, legs;
    bool used = false;
  };

  Neighbourhood around;
  Links v;
  double alpha;
  Material planes[dimensions] = {};  ///< By n.

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at = around.link(site, item);
    auto sum = sdk::zero<LinkReal, 9>();
    int staples = 0;
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < dimensions; ++n) {
      if (!planes[n].used || !around.takes_part(at) || !around.takes_part(at, n)) continue;
      const sdk::LinkPlane middle = around.plane(planes[n].middle, at, n);
      const sdk::LinkPlane legs = around.plane(planes[n].legs, at, n);
      sum = sum + staple<+1>(middle, legs);
      sum = sum + staple<-1>(middle, legs);
      staples += 2;
    }
    const LinkMatrix u = around.value(at);
    if (staples == 0) return at.store(v, u);
    at.store(v, nearest_su3(constant(1 - alpha) * u + constant(alpha / staples) * sum));
  }
};

/// The fields n = 1, 2, 3 of a level.
class Level {
 public:
  void add(const Field& field) { fields_.push_back(with_border(field, 1).field); }
  Links operator[](int n) const { return Links(fields_[n - 1]); }

 private:
  std::vector<Field> fields_;
};

class SdkApeKernels final : public ApeKernels {
 public:
  void ape(const Field& v, const Field& u, ApeStep step) const override {
    require_space(v, u.space(), 1);
    const BorderedField bordered = with_border(u, 1);
    const Neighbourhood around(u.lattice(), bordered, step.directions);
    smear(v, around, step.alpha, [&](int /*n*/) { return Material{around.links, around.links, true}; });
  }

  void hyp(const Field& v, const Field& u, const HypStep& step) const override {
    require_space(v, u.space(), 1);
    const BorderedField bordered = with_border(u, 1);
    const Neighbourhood around(u.lattice(), bordered, step.directions());
    const auto level = [&](double alpha, const auto& material) {
      Level fields;
      for (int field = 1; field < dimensions; ++field) {
        const Field smeared(u.space());
        smear(smeared, around, alpha, [&](int n) { return material(field, n); });
        fields.add(smeared);
      }
      return fields;
    };
    const auto thin = [&](bool used) { return Material{around.links, around.links, used}; };
    const auto below_last = [&] {
      if (step.directions() < dimensions)
        return level(step.alpha[1], [&](int field, int n) { return thin(n != field); });
      const Level first = level(step.alpha[2], [&](int field, int n) { return thin(n == field); });
      return level(step.alpha[1], [&](int field, int n) {
        return n == field ? Material{} : Material{first[n ^ field], first[field], true};
      });
    }();
    smear(v, around, step.alpha[0], [&](int n) { return Material{below_last[n], below_last[n], true}; });
  }

 private:
  using Material = SmearAndProject::Material;

  template <class MaterialOfPlane>
  static void smear(const Field& v, const Neighbourhood& around, double alpha, const MaterialOfPlane& material) {
    SmearAndProject kernel{around, Links(v), alpha};
    for (int n = 1; n < dimensions; ++n) kernel.planes[n] = material(n);
    for_each_link(v, kernel);
  }
};

TREFOIL_SERVICE(ApeKernels::service, SdkApeKernels);

}  // namespace
}  // namespace trefoil
