trefoil_add_plugin(gauge_kernels BACKENDS cpu cuda hip
  KERNELS ape_kernels.cpp dynamics_kernels.cpp flow_kernels.cpp gauge_fixing_kernels.cpp gauge_kernels.cpp
          observable_kernels.cpp smearing_kernels.cpp
  SERVICES ape_kernels dynamics_kernels flow_kernels gauge_fixing_kernels gauge_kernels gauge_observables
           smearing_kernels)

trefoil_add_plugin(gauge
  SOURCES ape.cpp fixed_gauge.cpp flow.cpp flow_integrator.cpp flow_scales.cpp flowed.cpp gauge_start.cpp heatbath.cpp
          open_boundary.cpp polyakov_loop.cpp stout.cpp
  SCHEMAS ${nodes}/ape.json ${nodes}/fixed_gauge.json ${nodes}/flow.json ${nodes}/flowed.json ${nodes}/gauge_start.json
          ${nodes}/heatbath.json ${nodes}/hyp.json ${nodes}/open_boundary.json ${nodes}/polyakov_loop.json
          ${nodes}/stout.json)
set_target_properties(plugin-gauge-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(plugin-gauge-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
