find_package(Eigen3 3.4 REQUIRED NO_MODULE)
set(nodes ${PROJECT_SOURCE_DIR}/schemas/nodes)

trefoil_add_plugin(twisted_clover BACKENDS cpu cuda hip
  SOURCES twisted_clover/twisted_clover.cpp
  KERNELS twisted_clover/kernels_double.cpp twisted_clover/kernels_single.cpp twisted_clover/kernels_half.cpp
          twisted_clover/derivative_kernels.cpp
  SCHEMAS ${nodes}/twisted_clover.json ${nodes}/twisted_clover_doublet.json)

trefoil_add_plugin(host_arrays BACKENDS cpu cuda hip
  KERNELS host_arrays/covariant_shift.cpp host_arrays/host_arrays.cpp
  SERVICES covariant_shift host_arrays)

trefoil_add_plugin(textbook BACKENDS reference
  SOURCES reference/coarse_kernels.cpp reference/forces.cpp reference/gauge_kernels.cpp reference/host_arrays.cpp
          reference/link_update.cpp reference/smearing.cpp reference/twisted_clover.cpp
          reference/contractions.cpp reference/covariant_shift.cpp reference/quark_sources.cpp
          reference/block_operator.cpp reference/moebius.cpp reference/path_sums.cpp reference/staggered.cpp
  SCHEMAS ${nodes}/hisq.json ${nodes}/moebius.json ${nodes}/naive_staggered.json ${nodes}/twisted_clover.json
          ${nodes}/twisted_clover_doublet.json
  SERVICES coarse_dslash dynamics_kernels gauge_kernels host_arrays smearing_kernels
           contraction_kernels covariant_shift source_kernels
  LIBRARIES Eigen3::Eigen)

trefoil_add_plugin(textbook_gauge BACKENDS reference
  SOURCES reference/ape.cpp reference/flow.cpp reference/gauge_fixing.cpp reference/gauge_observables.cpp
  SERVICES ape_kernels flow_kernels gauge_fixing_kernels gauge_observables
  LIBRARIES Eigen3::Eigen)

trefoil_add_plugin(krylov
  SOURCES krylov/bicgstab.cpp krylov/ca_gcr.cpp krylov/cg.cpp krylov/chebyshev.cpp krylov/chronological.cpp
          krylov/even_odd.cpp krylov/fgmres.cpp krylov/gcr.cpp krylov/gmres_polynomial.cpp krylov/mr.cpp
          krylov/multi_shift.cpp krylov/normal.cpp krylov/polynomial.cpp krylov/projection.cpp krylov/richardson.cpp
          krylov/sap.cpp krylov/schur.cpp krylov/shifted_recurrence.cpp krylov/shifted_solution.cpp
          krylov/subspace.cpp
  SERVICES fallback_method
  SCHEMAS ${nodes}/bicgstab.json ${nodes}/ca_gcr.json ${nodes}/cg.json ${nodes}/chebyshev.json
          ${nodes}/chronological.json
          ${nodes}/even_odd.json ${nodes}/fgmres.json ${nodes}/gcr.json ${nodes}/mr.json ${nodes}/normal.json
          ${nodes}/polynomial.json ${nodes}/richardson.json ${nodes}/sap.json ${nodes}/schur.json
  LIBRARIES Eigen3::Eigen)
set_target_properties(plugin-krylov-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

trefoil_add_plugin(measure
  SOURCES measure/multi_mass.cpp measure/pcac.cpp measure/pion_correlator.cpp measure/plaquette.cpp
  SCHEMAS ${nodes}/multi_mass.json ${nodes}/pcac.json ${nodes}/pion_correlator.json ${nodes}/plaquette.json)

trefoil_add_plugin(bench
  SOURCES bench/bench_coarse.cpp bench/bench_force.cpp bench/bench_multigrid.cpp bench/bench_operator.cpp
          bench/bench_shifts.cpp bench/bench_smearing.cpp bench/bench_solver.cpp
  SCHEMAS ${nodes}/bench_coarse.json ${nodes}/bench_force.json ${nodes}/bench_multigrid.json
          ${nodes}/bench_operator.json ${nodes}/bench_shifts.json ${nodes}/bench_smearing.json
          ${nodes}/bench_solver.json)

add_subdirectory(coarse_dslash)
add_subdirectory(eigen)
add_subdirectory(forces)
add_subdirectory(gauge)
add_subdirectory(hadrons)
add_subdirectory(hdf5)
add_subdirectory(hisq)
add_subdirectory(hmc)
add_subdirectory(io)
add_subdirectory(moebius)
add_subdirectory(multigrid)
add_subdirectory(slater)

trefoil_add_plugin(bench_slater
  SOURCES bench/bench_slater.cpp
  SCHEMAS ${nodes}/bench_slater.json
  LIBRARIES trefoil_slater)
