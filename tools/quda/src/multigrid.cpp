// The life cycle of a multigrid in quda.h. The host decides on setups, and Trefoil adds refreshes unless the host
// tunes.
#include <algorithm>

#include "operators.hpp"

using namespace trefoil_quda;

namespace {

/// Trefoil's cg forms the normal equations by itself.
Json bounded_solver(QudaInverterType type, int steps, double tolerance, const char* parameter) {
  static const std::map<QudaInverterType, const char*> types{
      {QUDA_CG_INVERTER, "cg"},      {QUDA_CGNE_INVERTER, "cg"},    {QUDA_CA_CG_INVERTER, "cg"},
      {QUDA_CA_CGNE_INVERTER, "cg"}, {QUDA_CA_CGNR_INVERTER, "cg"}, {QUDA_BICGSTAB_INVERTER, "bicgstab"},
      {QUDA_GCR_INVERTER, "gcr"},    {QUDA_MR_INVERTER, "mr"},      {QUDA_CA_GCR_INVERTER, "ca_gcr"},
  };
  require(types.contains(type), parameter, "a Krylov solver");
  return {{"type", types.at(type)}, {"max_iterations", steps}, {"tolerance", tolerance}};
}

Json smoother_of(const QudaMultigridParam& param, int i, int steps) {
  Json smoother = bounded_solver(param.smoother[i], steps, param.smoother_tol[i], "smoother");
  if (param.smoother[i] == QUDA_MR_INVERTER) smoother["relaxation"] = param.omega[i];
  if (param.smoother[i] == QUDA_CA_GCR_INVERTER) smoother["restart"] = std::min(steps, 32);
  return smoother;
}

Json deflation_of(const QudaEigParam& param) {
  return {{"type", "lanczos"},
          {"count", param.n_conv},
          {"tolerance", param.tol},
          {"chebyshev", param.use_poly_acc != QUDA_BOOLEAN_FALSE ? param.poly_deg : 0}};
}

/// It coarsens lattice i. QUDA lists what acts on the coarse lattice under i + 1.
Json host_level(const QudaMultigridParam& param, int i, int refresh_steps) {
  const int* block = param.geo_block_size[i];
  const auto setup = [&](int steps) {
    return bounded_solver(param.setup_inv_type[i], steps, param.setup_tol[i], "setup_inv_type");
  };
  Json level{{"block", {block[0], block[1], block[2], block[3]}},
             {"vectors", param.n_vec[i]},
             {"mu_factor", 1 + param.mu_factor[i + 1] - param.mu_factor[0]},
             {"setup_solver", setup(param.setup_maxiter[i])},
             {"coarse_solver", bounded_solver(param.coarse_solver[i + 1], param.coarse_solver_maxiter[i + 1],
                                              param.coarse_solver_tol[i + 1], "coarse_solver")}};
  if (param.nu_pre[i] > 0) level["pre_smoother"] = smoother_of(param, i, param.nu_pre[i]);
  if (param.nu_post[i] > 0) level["smoother"] = smoother_of(param, i, param.nu_post[i]);
  if (refresh_steps > 0) level["refresh_solver"] = setup(refresh_steps);
  if (param.use_eig_solver[i + 1] != QUDA_BOOLEAN_FALSE) {
    level["deflation"] = deflation_of(given(param.eig_param[i + 1], "eig_param"));
  }
  return level;
}

/// Without its operator.
Json tuned_multigrid(const Options& options, const QudaMultigridParam& param, const Multigrid& multigrid) {
  Json node{{"type", "multigrid"}};
  if (param.run_verify != QUDA_BOOLEAN_FALSE) node["self_check"] = true;
  if (options.host_tuning) {
    constexpr int never = 1'000'000'000;
    require(param.n_level >= 2 && param.n_level <= 4, "n_level", "2, 3 or 4");
    for (int i = 0; i + 1 < param.n_level; ++i) {
      node["levels"].push_back(host_level(param, i, multigrid.refresh_steps[i]));
    }
    node.update({{"refresh_age", never}, {"refresh_growth", never}});
  }
  return options.overridden("multigrid", node);
}

Json multigrid_definition(const Options& options, const QudaMultigridParam& param, const Multigrid& multigrid) {
  for (int i = 0; i < QUDA_MAX_MG_LEVEL; ++i) {
    require(param.vec_infile[i][0] == 0 && param.vec_outfile[i][0] == 0, "vec_infile or vec_outfile", "empty");
  }
  Json node = tuned_multigrid(options, param, multigrid);
  node["operator"] = multigrid.dirac;
  return node;
}

void request(const Resident& resident, const Multigrid& multigrid, int action) {
  check(trefoil_multigrid(resident.context.handle(), multigrid.node.c_str(), action));
}

/// A node's counts begin anew with each definition.
void count_work(const Resident& resident, Multigrid& multigrid) {
  const Json counts = resident.context.report()["nodes"].value("/nodes/" + multigrid.node, Json::object());
  for (const char* key : {"setups", "refreshes", "iterations"}) multigrid.work[key] += counts.value(key, 0L);
}

/// With the keys that Trefoil has chosen.
std::string effective_multigrid(const Resident& resident, const Multigrid& multigrid) {
  Json node = resident.context.report()["job"]["nodes"][multigrid.node];
  node.erase("operator");
  node.erase("outer");
  return node.dump();
}

}  // namespace

void* newMultigridQuda(QudaMultigridParam* param) {
  void* handle = nullptr;
  Library::serve(__func__, [&](Library& library) {
    const QudaInvertParam& dirac = given(given(param, "param").invert_param, "invert_param");
    require(!is_doublet(dirac), "twist_flavor", "one flavour with multigrid");
    Resident& resident = library.with_links();
    Multigrid& multigrid = resident.multigrids.emplace_back();
    multigrid.dirac = dirac_node(resident, dirac);
    multigrid.node = resident.context.add_lasting(multigrid_definition(library.options, *param, multigrid));
    library.log.say_once(QUDA_SUMMARIZE, "multigrid: " + effective_multigrid(resident, multigrid));
    request(resident, multigrid, TREFOIL_UPDATE);
    handle = &multigrid;
  });
  return handle;
}

void updateMultigridQuda(void* multigrid, QudaMultigridParam* param) {
  Library::serve(__func__, [&](Library& library) {
    Resident& resident = library.with_links();
    Multigrid& updated = resident.multigrid(multigrid, "multigrid");
    const auto steps = std::to_array(given(param, "param").setup_maxiter_refresh);
    const bool refresh = std::ranges::max(steps) > 0;
    if (refresh) updated.refresh_steps = steps;
    const Json wanted = multigrid_definition(library.options, *param, updated);
    if (wanted != resident.context.definition_of(updated.node)) {
      count_work(resident, updated);
      resident.context.redefine(updated.node, wanted);
    }
    if (!refresh) return;
    request(resident, updated, TREFOIL_REFRESH);
    request(resident, updated, TREFOIL_UPDATE);
  });
}

void destroyMultigridQuda(void* multigrid) {
  Library::serve(__func__, [&](Library& library) {
    if (!library.resident) refuse("there is no multigrid");
    Resident& resident = *library.resident;
    Multigrid& ended = resident.multigrid(multigrid, "multigrid");
    count_work(resident, ended);
    library.log.say(QUDA_SUMMARIZE,
                    fmt::format("A multigrid ends. Setups: {}, refreshes: {}, cycles: {}.", ended.work["setups"],
                                ended.work["refreshes"], ended.work["iterations"]));
    resident.context.remove(ended.node);
    resident.multigrids.remove_if([&](const Multigrid& each) { return &each == multigrid; });
  });
}

void printQudaMultigridParam(QudaMultigridParam* param) {
  Library::serve(__func__, [&](Library& library) {
    library.log.print("multigrid " + tuned_multigrid(library.options, given(param, "param"), {}).dump());
  });
}
