trefoil_add_plugin(hisq BACKENDS cpu cuda hip
  SOURCES hops.cpp smeared_links.cpp staggered.cpp
  KERNELS hop_kernels.cpp link_kernels.cpp
  SCHEMAS ${nodes}/hisq.json ${nodes}/naive_staggered.json
  SERVICES staggered_links)
