find_package(Eigen3 3.4 REQUIRED NO_MODULE)
set(nodes ${PROJECT_SOURCE_DIR}/schemas/nodes)

trefoil_add_plugin(twisted_clover BACKENDS cpu cuda hip
  SOURCES twisted_clover/twisted_clover.cpp
  KERNELS twisted_clover/kernels_double.cpp twisted_clover/kernels_single.cpp twisted_clover/kernels_half.cpp
  SCHEMAS ${nodes}/twisted_clover.json)

trefoil_add_plugin(gauge_kernels BACKENDS cpu cuda hip KERNELS gauge/gauge_kernels.cpp SERVICES gauge_kernels)

trefoil_add_plugin(textbook BACKENDS reference
  SOURCES reference/gauge_kernels.cpp reference/twisted_clover.cpp
  SCHEMAS ${nodes}/twisted_clover.json
  SERVICES gauge_kernels
  LIBRARIES Eigen3::Eigen)

trefoil_add_plugin(gauge SOURCES gauge/gauge_start.cpp SCHEMAS ${nodes}/gauge_start.json)

trefoil_add_plugin(krylov
  SOURCES krylov/cg.cpp krylov/convergence.cpp krylov/even_odd.cpp krylov/normal.cpp krylov/schur.cpp
  SCHEMAS ${nodes}/cg.json ${nodes}/even_odd.json ${nodes}/normal.json ${nodes}/schur.json)

trefoil_add_plugin(measure
  SOURCES measure/pion_correlator.cpp measure/plaquette.cpp
  SCHEMAS ${nodes}/pion_correlator.json ${nodes}/plaquette.json)

trefoil_add_plugin(bench
  SOURCES bench/bench_operator.cpp bench/bench_solver.cpp
  SCHEMAS ${nodes}/bench_operator.json ${nodes}/bench_solver.json)

add_subdirectory(eigen)
add_subdirectory(io)
