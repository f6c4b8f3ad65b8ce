// The eigenvalues of quda.h, by Lanczos.
#include <algorithm>
#include <complex>
#include <cstring>
#include <vector>

#include "operators.hpp"

using namespace trefoil_quda;

namespace {

bool wants_highest(const QudaEigParam& param) {
  const bool highest = param.spectrum == QUDA_SPECTRUM_LR_EIG || param.spectrum == QUDA_SPECTRUM_LM_EIG;
  require(highest || param.spectrum == QUDA_SPECTRUM_SR_EIG || param.spectrum == QUDA_SPECTRUM_SM_EIG, "spectrum",
          "SR, LR, SM or LM");
  return highest;
}

/// A block of two finds every copy of a degenerate eigenvalue.
Json tuned_lanczos(const Options& options, const QudaEigParam& param) {
  Json lanczos{{"type", "lanczos"}, {"block", param.n_conv > 1 ? 2 : 1}, {"chebyshev", wants_highest(param) ? 0 : 99}};
  if (options.host_tuning) {
    lanczos["block"] = std::max(param.block_size, lanczos["block"].get<int>());
    lanczos["chebyshev"] = param.use_poly_acc != QUDA_BOOLEAN_FALSE ? param.poly_deg : 0;
    lanczos["basis"] = param.n_kr;
    lanczos["max_restarts"] = param.max_restarts;
  }
  return options.overridden("eigensolver", lanczos);
}

std::string searched_operator(Resident& resident, const QudaEigParam& param) {
  TREFOIL_REQUIRE_VALUE(param, use_norm_op, QUDA_BOOLEAN_TRUE);
  TREFOIL_REQUIRE_VALUE(param, compute_svd, QUDA_BOOLEAN_FALSE);
  TREFOIL_REQUIRE_VALUE(param, compute_gamma5, QUDA_BOOLEAN_FALSE);
  QudaInvertParam dirac = given(param.invert_param, "invert_param");
  dirac.solution_type = param.use_pc != QUDA_BOOLEAN_FALSE ? QUDA_MATPC_SOLUTION : QUDA_MAT_SOLUTION;
  return normal_node(resident, host_operator(resident, dirac).node, param.use_dagger != QUDA_BOOLEAN_FALSE);
}

}  // namespace

void eigensolveQuda(void** vectors, double _Complex* values, QudaEigParam* param) {
  Library::serve(__func__, [&](Library& library) {
    const int count = given(param, "param").n_conv;
    require(count >= 1, "n_conv", "at least 1");
    require(vectors == nullptr, "vectors", "NULL");
    require(param->vec_infile[0] == 0 && param->vec_outfile[0] == 0, "vec_infile or vec_outfile", "empty");
    require(param->tol > 0 && param->tol < 1, "tol", "above 0 and below 1");
    given(values, "values");

    Resident& resident = library.with_links();
    const std::string op = searched_operator(resident, *param);
    const bool highest = wants_highest(*param);
    Json lanczos = tuned_lanczos(library.options, *param);
    lanczos.update({{"count", count}, {"end", highest ? "highest" : "lowest"}, {"tolerance", param->tol}});
    library.log.say_once(QUDA_SUMMARIZE, "eigensolver: " + lanczos.dump());

    Context& context = resident.context;
    const std::string eigensolver = context.node(lanczos);
    std::vector<std::complex<double>> spectrum(count);
    int found = 0;
    check(trefoil_eigensolve(context.handle(), eigensolver.c_str(), op.c_str(), count,
                             reinterpret_cast<double*>(spectrum.data()), nullptr, &found));
    context.remove(eigensolver);  // with its vectors
    if (highest) std::ranges::reverse(spectrum);
    std::memcpy(values, spectrum.data(), count * sizeof(*values));
  });
}
