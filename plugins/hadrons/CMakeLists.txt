trefoil_add_plugin(hadron_kernels BACKENDS cpu cuda hip
  KERNELS contraction_kernels.cpp source_kernels.cpp
  SERVICES contraction_kernels source_kernels)

set(types point_source wall_source momentum_source z2_source sequential_source gaussian_smearing quark_propagator
  mesons baryons three_point loops)
list(TRANSFORM types REPLACE "(.+)" "${nodes}/\\1.json" OUTPUT_VARIABLE schemas)

trefoil_add_plugin(hadrons
  SOURCES
    baryon.cpp correlator.cpp meson.cpp quarks.cpp sink.cpp spin.cpp
    # Nodes
    baryons.cpp gaussian_smearing.cpp loops.cpp mesons.cpp quark_propagator.cpp sequential_source.cpp sources.cpp
    three_point.cpp
  SCHEMAS ${schemas})
set_target_properties(plugin-hadrons-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(plugin-hadrons-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
