trefoil_add_plugin(gauge_kernels BACKENDS cpu cuda hip
  KERNELS ape_kernels.cpp dynamics_kernels.cpp gauge_kernels.cpp smearing_kernels.cpp
  SERVICES ape_kernels dynamics_kernels gauge_kernels smearing_kernels)

trefoil_add_plugin(gauge
  SOURCES ape.cpp gauge_start.cpp heatbath.cpp stout.cpp
  SCHEMAS ${nodes}/ape.json ${nodes}/gauge_start.json ${nodes}/heatbath.json ${nodes}/hyp.json ${nodes}/stout.json)
