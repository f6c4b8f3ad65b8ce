// The functions of quda.h that start and end the library, and that make its parameters.
#include <algorithm>
#include <limits>

#include "library.hpp"

using namespace trefoil_quda;

void setVerbosityQuda(QudaVerbosity verbosity, const char* prefix, FILE* file) {
  Library::serve(__func__, [&](Library& library) {
    library.log.configure(verbosity, prefix != nullptr ? prefix : "", file != nullptr ? file : stdout);
  });
}

void initCommsGridQuda(int dimensions, const int* grid, QudaCommsMap map, void* data) {
  Library::serve(__func__, [&](Library& library) {
    require(dimensions == 4, "dimensions", "4");
    if (library.resident) refuse("the grid cannot change once links have arrived");
    Coordinates extents{};
    std::copy_n(&given(grid, "grid"), 4, extents.begin());
    require(std::ranges::min(extents) >= 1, "grid", "at least 1 in each direction");
    library.ranks.arrange(extents, map, data);
  });
}

void initQuda(int device) {
  Library::serve(__func__, [&](Library& library) {
    require(device <= 0, "device", "-1 or 0; choose among devices with CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES");
    library.start();
  });
}

void endQuda() {
  Library::serve(__func__, [](Library& library) { library.end(); });
}

// NOLINTBEGIN(bugprone-invalid-enum-default-initialization): 0 stands for a field that has not been set.
QudaGaugeParam newQudaGaugeParam() {
  QudaGaugeParam param{};
  param.anisotropy = 1;
  param.location = QUDA_CPU_FIELD_LOCATION;
  param.return_result_mom = 1;
  return param;
}

QudaInvertParam newQudaInvertParam() {
  QudaInvertParam param{};
  param.kappa = std::numeric_limits<double>::quiet_NaN();
  param.residual_type = QUDA_L2_RELATIVE_RESIDUAL;
  return param;
}

QudaMultigridParam newQudaMultigridParam() {
  QudaMultigridParam param{};
  std::ranges::fill(param.mu_factor, 1);
  return param;
}

QudaEigParam newQudaEigParam() { return {}; }
QudaGaugeSmearParam newQudaGaugeSmearParam() { return {}; }
QudaGaugeObservableParam newQudaGaugeObservableParam() { return {}; }
// NOLINTEND(bugprone-invalid-enum-default-initialization)
