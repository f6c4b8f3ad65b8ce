trefoil_add_plugin(multigrid
  SOURCES builder.cpp coarse_operator.cpp coarsening.cpp cycle.cpp deflation.cpp gathering.cpp hierarchy.cpp multigrid.cpp plan.cpp
          relaxation.cpp save_setup.cpp self_check.cpp
  SCHEMAS ${nodes}/multigrid.json ${nodes}/save_setup.json)
set_target_properties(plugin-multigrid-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(plugin-multigrid-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
