set(common_kernels common/blas_kernels.cpp common/layout_kernels.cpp)

trefoil_add_plugin(reference IS_BACKEND BACKENDS reference SOURCES reference/reference_backend.cpp)
trefoil_add_plugin(cpu IS_BACKEND BACKENDS cpu KERNELS cpu/cpu_backend.cpp ${common_kernels})
trefoil_add_plugin(gpu IS_BACKEND BACKENDS cuda hip
  SOURCES gpu/relay.cpp
  KERNELS gpu/gpu_backend.cpp ${common_kernels}
  LIBRARIES OpenMP::OpenMP_CXX)

if(TREFOIL_HAS_MPI)
  trefoil_add_plugin(mpi
    SOURCES mpi/file_io.cpp mpi/last_words.cpp mpi/mpi_communicator.cpp
    SERVICES mpi
    LIBRARIES MPI::MPI_CXX)
endif()
