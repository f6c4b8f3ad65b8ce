trefoil_add_plugin(hmc
  SOURCES action.cpp checkpoint.cpp history.cpp hmc.cpp integrator.cpp
  SCHEMAS ${nodes}/hmc.json)
target_compile_options(plugin-hmc-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
