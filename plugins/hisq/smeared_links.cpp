#include "smeared_links.hpp"

#include "link_kernels.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil::hisq {
namespace {

/// A = one_link U + F[U] + lepage sum_k S_k S_k U, where S_k = T_e + T_-e in the plane k. The 78 paths of F nest:
///
///   b_k = U / 64 + S_k U / 384
///   c_k = U / 16 + lepage S_k U + sum_{l != k} S_l b_{k xor l},   with S_k U = 384 b_k - 6 U
///   A   = one_link U + sum_k S_k c_k
///
/// If S_k M has the gradient G, then M has S_k G, and the legs have the staples G U M + M U G.
class FatLinks final : public LinkField {
 public:
  template <class Parent>
  FatLinks(std::shared_ptr<const Parent> parent, double one_link, double lepage)
      : LinkField(std::move(parent)),
        one_link_(one_link),
        lepage_(lepage),
        plan_(make_shell_plan(gauge().link_space(), 1)) {}

  std::size_t derive_workspace() const override { return bytes_of(4); }
  std::size_t pull_back_workspace() const override { return bytes_of(7) + shell_bytes(); }

  void pull_back(const Field& on_parent, const Field& gradient) const override {
    const SentLinks u(plan_, parent_links());
    const SentLinks g(plan_, gradient);
    const ByPlane b = innermost(u);
    const ByPlane on_c = by_plane([&](int k) { return summed({}, {{1, k, u, g, u}}); });
    for (const int k : planes) {
      const SentLinks c = middle(u, b, k);
      std::vector<Staples> legs{{1, k, g, u, c}, {1, k, c, u, g}};
      for (const int l : planes) {
        if (l == k) continue;
        legs.push_back({1, l, on_c[k], u, b[k ^ l]});
        legs.push_back({1, l, b[k ^ l], u, on_c[k]});
      }
      sum_paths(plan_, on_parent, true, {{one_link_ / 3, g}, {direct_weight(), on_c[k]}}, legs);
    }
    for (const int k : planes) {
      const SentLinks on_b = summed({{384 * lepage_, on_c[k]}}, crosswise(u, on_c, k));
      constexpr double weight = 1.0 / 384;
      sum_paths(plan_, on_parent, true, {{1.0 / 64, on_b}},
                {{weight, k, u, on_b, u}, {weight, k, on_b, u, u}, {weight, k, u, u, on_b}});
    }
  }

 private:
  struct ByPlane {
    const SentLinks& operator[](int k) const { return fields[k - 1]; }

    std::array<SentLinks, 3> fields;
  };

  static ByPlane by_plane(const auto& make) { return {{make(1), make(2), make(3)}}; }

  void derive(const Field& a, const Field& parent) const override {
    const SentLinks u(plan_, parent);
    const ByPlane b = innermost(u);
    for (const int k : planes) sum_paths(plan_, a, k > 1, {{one_link_ / 3, u}}, {{1, k, u, middle(u, b, k), u}});
  }

  SentLinks summed(const std::vector<Multiple>& multiples, const std::vector<Staples>& staples) const {
    const Field sum(gauge().link_space());
    sum_paths(plan_, sum, false, multiples, staples);
    return {plan_, sum};
  }

  /// The b_k.
  ByPlane innermost(const SentLinks& u) const {
    return by_plane([&](int k) { return summed({{1.0 / 64, u}}, {{1.0 / 384, k, u, u, u}}); });
  }

  /// c_k
  SentLinks middle(const SentLinks& u, const ByPlane& b, int k) const {
    return summed({{direct_weight(), u}, {384 * lepage_, b[k]}}, crosswise(u, b, k));
  }

  /// sum_{l != k} S_l m_{k xor l}
  static std::vector<Staples> crosswise(const SentLinks& u, const ByPlane& m, int k) {
    const int l = k % 3 + 1;
    return {{1, l, u, m[k ^ l], u}, {1, k ^ l, u, m[l], u}};
  }

  /// Of U in c_k.
  double direct_weight() const { return 1.0 / 16 - 6 * lepage_; }

  std::size_t shell_bytes() const { return ShellPlan::bytes(gauge().link_space(), Reach::planes); }

  /// For so many sums at once, and the shell of U.
  std::size_t bytes_of(int sums) const { return sums * gauge().link_space().bytes() + (sums + 1) * shell_bytes(); }

  double one_link_, lepage_;
  mutable ShellPlan plan_;
};

class UnitaryLinks final : public LinkField {
 public:
  explicit UnitaryLinks(std::shared_ptr<const LinkField> parent) : LinkField(std::move(parent)) {}

  std::size_t derive_workspace() const override { return 0; }
  std::size_t pull_back_workspace() const override { return 0; }

  void pull_back(const Field& on_parent, const Field& gradient) const override {
    pull_back_unitary(on_parent, gradient, links(), parent_links());
  }

 private:
  void derive(const Field& a, const Field& parent) const override { make_unitary(a, parent); }
};

Field pulled_through(const LinkField& links, const Field& gradient) {
  Field on_parent(gradient.space());
  set_zero(on_parent);
  links.pull_back(on_parent, gradient);
  return on_parent;
}

}  // namespace

// Since W is unitary, sum_k S_k S_k W = sum T_e T_e W + 6 W.
SmearedLinks::SmearedLinks(std::shared_ptr<const GaugeField> gauge)
    : v(std::make_shared<FatLinks>(std::move(gauge), 1.0 / 8, 0)),
      w(std::make_shared<UnitaryLinks>(v)),
      x(std::make_shared<FatLinks>(w, 1 + 6.0 / 8, -1.0 / 8)) {}

Field SmearedLinks::pulled_back(const Field& on_x, const Field& on_w) const {
  x->pull_back(on_w, on_x);
  return pulled_through(*v, pulled_through(*w, on_w));
}

std::size_t SmearedLinks::workspace() const { return 2 * v->gauge().link_space().bytes() + v->pull_back_workspace(); }

}  // namespace trefoil::hisq
