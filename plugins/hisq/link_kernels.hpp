// The passes that smear links, and that take a gradient back through the smearing. Gradients are as in link_field.hpp.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "trefoil/field/field.hpp"
#include "trefoil/field/shell_plan.hpp"

namespace trefoil::hisq {

/// The links along d have three planes, numbered k = 1, 2, 3, whose other direction is e = d xor k.
inline constexpr std::array planes{1, 2, 3};

/// For the passes below that read so many steps away.
ShellPlan make_shell_plan(const Space& links, int depth);

/// Links that stay as they are. Their shell travels from now on, until a sum first needs it. Collective.
struct SentLinks {
  struct Shell;

  SentLinks(ShellPlan& plan, Field links);

  Field field;
  std::shared_ptr<Shell> shell;
};

struct Multiple {
  double weight;
  const SentLinks& links;
};

/// weight [P_e(x) M_d(x + e) Q_e(x + d)^dagger + P_e(x - e)^dagger M_d(x - e) Q_e(x - e + d)]
struct Staples {
  double weight;
  int plane;
  const SentLinks &p, &m, &q;
};

/// out = [out] + at most 2 multiples + at most 6 staples, of at most 6 fields. The plan is theirs, with the depth 1,
/// and `out` is none of the terms.
void sum_paths(ShellPlan& plan, const Field& out, bool accumulates, const std::vector<Multiple>& multiples,
               const std::vector<Staples>& staples);

/// W = V (V^dagger V)^(-1/2)
void make_unitary(const Field& w, const Field& v);
void pull_back_unitary(const Field& on_v, const Field& on_w, const Field& w, const Field& v);

/// Sets the gradient of sum_i Re left[i]^dagger D right[i] with respect to the links of D that span the plan's depth.
void hop_gradient(ShellPlan& plan, const Field& gradient, Fields left, Fields right,
                  const std::array<Complex, 4>& boundary_phases);

/// For the links weight W_d(x) W_d(x + d) W_d(x + 2 d). The plan has the depth 2.
void pull_back_long_links(ShellPlan& plan, const Field& on_w, const Field& on_long, const Field& w, double weight);

/// Adds the force that a gradient amounts to on links in SU(3).
void add_gradient(const Field& force, const Field& gradient, const Field& links);

}  // namespace trefoil::hisq
