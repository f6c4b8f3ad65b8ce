trefoil_add_plugin(coarse_dslash BACKENDS cpu cuda hip
  SOURCES coarse_matrix.cpp dense_hops.cpp dense_inverse.cpp prolongator.cpp service.cpp
  KERNELS inverse_kernels.cpp packing.cpp product.cpp setup_kernels.cpp
  SERVICES coarse_dslash)
