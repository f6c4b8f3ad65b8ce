// What libquda adds to a call on an NVIDIA card, with the masses of the production action:
//
//   trefoil_quda_bench GAUGE_FILE [COPIES, as in 2,2,2,2]
//
// Each row times a call through libquda on pageable arrays, the same call of the C API on device arrays, and a copy of
// its arguments between pinned and device memory. The two calls have to give the same result.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "quda.h"
#include "trefoil.h"

namespace {

constexpr double kappa = 0.1400645;
constexpr int poles = 4;
constexpr std::array<double, poles> shifts{20, 2, 0.4, 0.08};

constexpr const char* job_before_gauge = R"({"version": 1,
  "host": {"backend": "cuda", "sites": "even_odd", "gamma_basis": "degrand_rossi", "boundary": "spread",
           "link_theta": [0, 0, 0, 1], "direction_first": true, "flavour_first": true, "momenta": "anti_hermitian",
           "forces": "overwrite"},
  "nodes": {
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.1400645, "mu": 0.0053, "csw": 1.74},
    "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.1400645, "mubar": 0.1408, "epsbar": 0.1521,
          "csw": 1.74},
    "light": {"type": "schur", "operator": "M"},
    "heavy": {"type": "schur", "operator": "M", "rho": 0.3},
    "doublet": {"type": "schur", "operator": "D"},
    "heavy2": {"type": "normal", "operator": "heavy", "adjoint": true},
    "doublet2": {"type": "normal", "operator": "doublet", "adjoint": true},
    "cg": {"type": "cg", "precision": "single", "tolerance": 1e-8},
    "gcr": {"type": "gcr", "precision": "single", "restart": 8, "tolerance": 1e-8,
            "preconditioner": {"type": "multigrid", "operator": "M"}},
    "glue": {"type": "gauge_action", "beta": 1.726},
    "U": )";

void insist(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "trefoil_quda_bench: %s\n", otherwise);
  std::exit(1);
}

void ok(trefoil_status status) { insist(status == TREFOIL_OK, trefoil_last_error()); }
void ok(cudaError_t status) { insist(status == cudaSuccess, cudaGetErrorString(status)); }

/// The same numbers in pageable memory, as a host has them, and on the device.
struct Array {
  Array(std::size_t reals, int count) : host(reals * count) {
    std::mt19937_64 engine(reals);
    for (double& value : host) value = static_cast<double>(engine()) / 0x1p63 - 1;
    for (int n = 0; n < count; ++n) pieces.push_back(host.data() + n * reals);
    ok(cudaMalloc(reinterpret_cast<void**>(&device), bytes()));
    upload();
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { cudaFree(device); }

  std::size_t bytes() const { return host.size() * sizeof(double); }

  void* directions() { return static_cast<void*>(pieces.data()); }

  void upload() const {
    ok(cudaMemcpy(device, host.data(), bytes(), cudaMemcpyHostToDevice));
    ok(cudaDeviceSynchronize());
  }

  double deviation() const {
    std::vector<double> other(host.size());
    ok(cudaMemcpy(other.data(), device, bytes(), cudaMemcpyDeviceToHost));
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < host.size(); ++i) {
      error += (host[i] - other[i]) * (host[i] - other[i]);
      norm += other[i] * other[i];
    }
    return std::sqrt(error / norm);
  }

  std::vector<double> host;
  std::vector<void*> pieces;
  double* device = nullptr;
};

using Call = std::function<void()>;

/// The median of seven, after a warm-up.
double milliseconds(const Call& call) {
  call();
  std::array<double, 7> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[3];
}

double pinned_copy(const Array& array, cudaMemcpyKind kind) {
  void* pinned = nullptr;
  ok(cudaMallocHost(&pinned, array.bytes()));
  ok(cudaMemcpy(pinned, array.device, array.bytes(), cudaMemcpyDeviceToHost));
  const bool up = kind == cudaMemcpyHostToDevice;
  const double time = milliseconds(
      [&] { ok(cudaMemcpy(up ? array.device : pinned, up ? pinned : array.device, array.bytes(), kind)); });
  ok(cudaFreeHost(pinned));
  return time;
}

void row(const char* name, const std::vector<const Array*>& in, const Array& out, const Call& by_library,
         const Call& on_device) {
  const double library = milliseconds(by_library);
  const double device = milliseconds(on_device);
  double copy = pinned_copy(out, cudaMemcpyDeviceToHost);
  for (const Array* array : in) copy += pinned_copy(*array, cudaMemcpyHostToDevice);
  const double deviation = out.deviation();
  std::printf("%-20s %10.2f %10.2f %10.2f %18.2f %10.1e\n", name, library, device, copy, (library - device) / copy,
              deviation);
  std::fflush(stdout);
  insist(deviation < 1e-6, "the two calls have different results");
}

QudaGaugeParam gauge_param(const trefoil_shape& shape) {
  QudaGaugeParam param = newQudaGaugeParam();
  std::ranges::copy(shape.local, param.X);
  param.type = QUDA_WILSON_LINKS;
  param.gauge_order = QUDA_QDP_GAUGE_ORDER;
  param.cpu_prec = QUDA_DOUBLE_PRECISION;
  param.t_boundary = QUDA_PERIODIC_T;
  param.overwrite_mom = 1;
  return param;
}

QudaInvertParam normal_equations(double mu, double rho) {
  QudaInvertParam param = newQudaInvertParam();
  param.dslash_type = QUDA_TWISTED_CLOVER_DSLASH;
  param.twist_flavor = QUDA_TWIST_SINGLET;
  param.kappa = kappa;
  param.mu = -mu;
  param.clover_coeff = kappa * 1.74;
  param.tm_rho = -rho / (2 * kappa);
  param.mass_normalization = QUDA_KAPPA_NORMALIZATION;
  param.solution_type = QUDA_MATPCDAG_MATPC_SOLUTION;
  param.matpc_type = QUDA_MATPC_ODD_ODD_ASYMMETRIC;
  param.dagger = QUDA_DAG_YES;
  param.gamma_basis = QUDA_DEGRAND_ROSSI_GAMMA_BASIS;
  param.dirac_order = QUDA_DIRAC_ORDER;
  param.cpu_prec = QUDA_DOUBLE_PRECISION;
  param.inv_type = QUDA_CG_INVERTER;
  param.tol = 1e-8;
  param.maxiter = 100000;
  return param;
}

struct Bench {
  void light_quarks();
  void multigrid() const;
  void doublet();
  void gauge_force();

  trefoil_context* context;
  QudaGaugeParam gauge;
  std::size_t sites;
  Array links{18 * sites, 4};
  Array momenta{10 * sites, 4};
  std::array<double, poles> weights{1, 1, 1, 1};
  std::array<double, poles> coefficients{4 * kappa * kappa, 4 * kappa* kappa, 4 * kappa* kappa, 4 * kappa* kappa};
  int force_flags = TREFOIL_ADJOINT | TREFOIL_GAMMA5;
};

void Bench::light_quarks() {
  QudaInvertParam param = normal_equations(0.0053, 0.3);
  Array b(12 * sites, 1);
  Array x(12 * sites, 1);
  const double no_shift = 0;
  row(
      "CG, rho 0.3", {&b}, x, [&] { invertQuda(x.pieces[0], b.pieces[0], &param); },
      [&] { ok(trefoil_solve_shifts(context, "cg", "heavy2", 1, &no_shift, b.device, x.device, nullptr)); });
  for (const int ratio : {0, 1}) {
    row(
        ratio == 1 ? "Ratio force" : "Determinant force",
        ratio == 1 ? std::vector<const Array*>{&x, &b} : std::vector<const Array*>{&x}, momenta,
        [&] {
          computeTMCloverForceQuda(momenta.directions(), x.pieces.data(), b.pieces.data(), coefficients.data(), 1,
                                   &gauge, &param, ratio);
        },
        [&] {
          ok(trefoil_add_determinant_force(context, "heavy", force_flags, 1, weights.data(), x.device,
                                           ratio == 1 ? b.device : nullptr, ratio == 1 ? 0 : -2, momenta.device));
        });
  }
}

void Bench::multigrid() const {
  QudaInvertParam param = normal_equations(0.0053, 0);
  QudaMultigridParam setup = newQudaMultigridParam();
  setup.invert_param = &param;
  param.solution_type = QUDA_MATPC_SOLUTION;
  param.dagger = QUDA_DAG_NO;
  param.inv_type = QUDA_GCR_INVERTER;
  param.inv_type_precondition = QUDA_MG_INVERTER;
  param.preconditioner = newMultigridQuda(&setup);
  const Array b(12 * sites, 1);
  const Array x(12 * sites, 1);
  row(
      "Multigrid solve", {&b}, x, [&] { invertQuda(x.pieces[0], b.pieces[0], &param); },
      [&] { ok(trefoil_solve(context, "gcr", "light", 0, 1, b.device, x.device, nullptr)); });
  destroyMultigridQuda(param.preconditioner);
}

void Bench::doublet() {
  QudaInvertParam param = normal_equations(0.1408, 0);
  param.twist_flavor = QUDA_TWIST_NONDEG_DOUBLET;
  param.epsilon = 0.1521;
  param.evmax = 1;
  param.num_offset = poles;
  std::ranges::copy(shifts, param.offset);
  std::ranges::fill(param.tol_offset, param.tol);
  const Array b(24 * sites, 1);
  Array x(24 * sites, poles);
  row(
      "Doublet, 4 shifts", {&b}, x, [&] { invertMultiShiftQuda(x.pieces.data(), b.pieces[0], &param); },
      [&] { ok(trefoil_solve_shifts(context, "cg", "doublet2", poles, shifts.data(), b.device, x.device, nullptr)); });
  row(
      "Rational force", {&x}, momenta,
      [&] {
        computeTMCloverForceQuda(momenta.directions(), x.pieces.data(), nullptr, coefficients.data(), poles, &gauge,
                                 &param, 0);
      },
      [&] {
        ok(trefoil_add_determinant_force(context, "doublet", force_flags, poles, weights.data(), x.device, nullptr, -1,
                                         momenta.device));
      });
}

void Bench::gauge_force() {
  int steps[4][6][3];
  int* staples[4][6];
  int** paths[4];
  for (int d = 0; d < 4; ++d) {
    paths[d] = staples[d];
    for (int i = 0; i < 6; ++i) {
      const int axis = (d + 1 + i / 2) % 4;
      const int out = i % 2 == 0 ? axis : 7 - axis;
      staples[d][i] = steps[d][i];
      std::ranges::copy(std::array{out, 7 - d, 7 - out}, steps[d][i]);
    }
  }
  std::vector<int> lengths(6, 3);
  std::vector<double> of_paths(6, -2 * 1.726 / 3);
  row(
      "Gauge force", {&links}, momenta,
      [&] {
        computeGaugeForceQuda(momenta.directions(), links.directions(), paths, lengths.data(), of_paths.data(), 6, 3, 1,
                              &gauge);
      },
      [&] {
        ok(trefoil_set_links(context, "U", links.device));
        ok(trefoil_add_force(context, "glue", "U", 1, momenta.device));
      });
}

}  // namespace

int main(int argc, char** argv) {
  insist(argc == 2 || argc == 3, "give a gauge file, and perhaps its copies, as in 2,2,2,2");
  const std::string job = job_before_gauge + std::string(R"({"type": "gauge_file", "path": ")") + argv[1] +
                          R"(", "copies": [)" + (argc == 3 ? argv[2] : "1,1,1,1") + "]}}}";
  trefoil_context* context = nullptr;
  trefoil_shape shape{};
  ok(trefoil_create(job.c_str(), nullptr, &context));
  ok(trefoil_get_shape(context, "U", &shape));
  Bench bench{context, gauge_param(shape), shape.sites};
  ok(trefoil_get_links(context, "U", bench.links.host.data()));
  bench.links.upload();

  setVerbosityQuda(QUDA_SILENT, "# ", stdout);
  initQuda(-1);
  loadGaugeQuda(bench.links.directions(), &bench.gauge);
  std::printf("%-20s %10s %10s %10s %18s %10s\n", "Milliseconds", "libquda", "device", "copy", "difference / copy",
              "deviation");
  bench.light_quarks();
  bench.doublet();
  bench.multigrid();
  bench.gauge_force();
  endQuda();
  trefoil_destroy(context);
}
