#pragma once

#include "library.hpp"

namespace trefoil_quda {

/// An operator as the C API takes it.
struct Operator {
  std::string node;
  int flags = 0;
};

bool is_doublet(const QudaInvertParam& param);

/// The node of M, on the loaded links.
std::string dirac_node(Resident& resident, const QudaInvertParam& param);

/// The node of the Schur complement A, by `matpc_type` and with `tm_rho`.
std::string schur_node(Resident& resident, const QudaInvertParam& param);

/// B^dagger B for the node B, or B B^dagger.
std::string normal_node(Resident& resident, const std::string& of, bool dagger_last);

/// The operator that `solution_type` and `dagger` name.
Operator host_operator(Resident& resident, const QudaInvertParam& param);

/// The context then expects spinors in the host's basis.
void expect_spinors(Resident& resident, const QudaInvertParam& param);

}  // namespace trefoil_quda
