// The Wilson flow of quda.h, through the task `flow`.
#include "library.hpp"

using namespace trefoil_quda;

namespace {

void fill_observables(QudaGaugeObservableParam& out, const Json& flow, int step) {
  const auto measured = [&](const char* key) { return flow.at(key).at(step).get<double>(); };
  if (out.compute_plaquette != QUDA_BOOLEAN_FALSE) {
    out.plaquette[0] = measured("plaquette");
    out.plaquette[1] = measured("spatial_plaquette");
    out.plaquette[2] = 2 * out.plaquette[0] - out.plaquette[1];
  }
  if (out.compute_qcharge != QUDA_BOOLEAN_FALSE) {
    out.energy[0] = measured("energy");
    out.energy[1] = measured("spatial_energy");
    out.energy[2] = out.energy[0] - out.energy[1];
    out.qcharge = -measured("charge");
  }
}

}  // namespace

void performWFlowQuda(QudaGaugeSmearParam* param, QudaGaugeObservableParam* observables) {
  Library::serve(__func__, [&](Library& library) {
    TREFOIL_REQUIRE_VALUE(given(param, "param"), smear_type, QUDA_GAUGE_SMEAR_WILSON_FLOW);
    require(param->n_steps >= 1, "n_steps", "at least 1");
    require(param->meas_interval >= 1, "meas_interval", "at least 1");
    require(param->epsilon > 0, "epsilon", "above 0");
    given(observables, "observables");

    Resident& resident = library.with_links();
    const Json keys{{"gauge", loaded_gauge}, {"until", param->n_steps * param->epsilon}, {"step", param->epsilon}};
    Json task{{"type", "flow"}, {"spatial", true}};
    task.update(keys);
    const Json flow = resident.context.run_task(task);
    for (int i = 0; i <= param->n_steps / param->meas_interval; ++i) {
      fill_observables(observables[i], flow, i * param->meas_interval);
    }
    resident.flowed = keys;
    (*resident.flowed)["type"] = "flowed";
  });
}
