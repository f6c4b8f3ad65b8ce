trefoil_add_plugin(hmc
  SOURCES action.cpp chain_store.cpp checkpoint.cpp distribution.cpp history.cpp hmc.cpp integrator.cpp
    numbered_files.cpp schemes.cpp stop_request.cpp
  SCHEMAS ${nodes}/hmc.json)
set_target_properties(plugin-hmc-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(plugin-hmc-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
