// ETMC's action of the ensemble cA211.53.24, which `bench trajectory` and `bench shifts` run.
#pragma once

namespace trefoil::cli {

inline constexpr const char* production_job = R"({
  "version": 1,
  "nodes": {
    "U": {"type": "gauge_file"},
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.1400645, "mu": 0.0053, "csw": 1.74},
    "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.1400645, "mubar": 0.1408, "epsbar": 0.1521,
          "csw": 1.74},
    "R": {"type": "zolotarev", "operator": "D", "interval": [3e-05, 4.7], "degree": 10},
    "cg": {"type": "cg", "precision": "single"},
    "shifted_cg": {"type": "cg", "precision": "single"},
    "mg": {"type": "multigrid", "operator": "M"},
    "gcr": {"type": "gcr", "precision": "single", "restart": 8, "preconditioner": "mg"},
    "guessing_cg": {"type": "chronological", "depth": 10, "solver": "cg"},
    "guessing_gcr": {"type": "chronological", "depth": 4, "solver": "gcr"},
    "glue": {"type": "gauge_action", "beta": 1.726, "c1": "iwasaki"},
    "det": {"type": "determinant", "operator": "M", "rho": 0.3, "solver": "cg", "force_tolerance": 1e-8},
    "ratio1": {"type": "determinant_ratio", "operator": "M", "rho": 0.04, "rho_denominator": 0.3,
               "solver": "guessing_cg", "force_tolerance": 1e-8},
    "ratio2": {"type": "determinant_ratio", "operator": "M", "rho": 0.006, "rho_denominator": 0.04,
               "solver": "guessing_gcr", "force_tolerance": 1e-8},
    "ratio3": {"type": "determinant_ratio", "operator": "M", "rho": 0, "rho_denominator": 0.006,
               "solver": "guessing_gcr", "force_tolerance": 1e-8},
    "poles1": {"type": "rational", "approximation": "R", "poles": [0, 3], "solver": "shifted_cg", "force_tolerance": 1e-8},
    "poles2": {"type": "rational", "approximation": "R", "poles": [4, 6], "solver": "shifted_cg", "force_tolerance": 1e-8},
    "poles3": {"type": "rational", "approximation": "R", "poles": [7, 9], "solver": "shifted_cg", "force_tolerance": 1e-8},
    "correction": {"type": "rational_correction", "approximation": "R", "solver": "shifted_cg"}
  },
  "tasks": [{
    "type": "hmc", "gauge": "U", "seed": 1, "trajectories": 2, "always_accept_first": 2, "spectrum_every": 0,
    "levels": [
      {"integrator": "omelyan2", "steps": 12, "terms": ["ratio3", "poles3", "correction"]},
      {"integrator": "omelyan2", "steps": 1, "terms": ["ratio2", "poles2"]},
      {"integrator": "omelyan2", "steps": 1, "terms": ["ratio1", "det", "poles1"]},
      {"integrator": "omelyan2", "steps": 1, "terms": ["glue"]}
    ]
  }]
})";

}  // namespace trefoil::cli
