// The passes that smear links, and that take a gradient back through the smearing. Gradients are as in link_field.hpp.
#pragma once

#include <array>
#include <vector>

#include "trefoil/field/halo.hpp"

namespace trefoil::hisq {

/// The links along d have three planes, numbered k = 1, 2, 3, whose other direction is e = d xor k.
inline constexpr std::array planes{1, 2, 3};

struct Multiple {
  double weight;
  const BorderedField& links;
};

/// weight [P_e(x) M_d(x + e) Q_e(x + d)^dagger + P_e(x - e)^dagger M_d(x - e) Q_e(x - e + d)]
struct Staples {
  double weight;
  int plane;
  const BorderedField &p, &m, &q;
};

/// out = [out] + at most 2 multiples + at most 6 staples. The borders have the depth 1, and `out` is none of the terms.
void sum_paths(const Field& out, bool accumulates, const std::vector<Multiple>& multiples,
               const std::vector<Staples>& staples);

/// W = V (V^dagger V)^(-1/2)
void make_unitary(const Field& w, const Field& v);
void pull_back_unitary(const Field& on_v, const Field& on_w, const Field& w, const Field& v);

/// Sets the gradient of sum_i Re left[i]^dagger D right[i] with respect to the links of D that span so many steps.
void hop_gradient(const Field& gradient, Fields left, Fields right, int steps,
                  const std::array<Complex, 4>& boundary_phases);

/// For the links weight W_d(x) W_d(x + d) W_d(x + 2 d).
void pull_back_long_links(const Field& on_w, const Field& on_long, const Field& w, double weight);

/// Adds the force that a gradient amounts to on links in SU(3).
void add_gradient(const Field& force, const Field& gradient, const Field& links);

}  // namespace trefoil::hisq
