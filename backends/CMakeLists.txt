set(common_kernels common/blas_kernels.cpp common/layout_kernels.cpp)

trefoil_add_plugin(reference IS_BACKEND BACKENDS reference SOURCES reference/reference_backend.cpp)
trefoil_add_plugin(cpu IS_BACKEND BACKENDS cpu KERNELS cpu/cpu_backend.cpp common/host_threads.cpp ${common_kernels})
trefoil_add_plugin(gpu IS_BACKEND BACKENDS cuda hip
  SOURCES common/host_threads.cpp gpu/relay.cpp
  KERNELS gpu/gpu_backend.cpp ${common_kernels}
  SERVICES absent_device
  LIBRARIES OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

trefoil_add_plugin(nccl SOURCES nccl/transport.cpp SERVICES transport_nccl LIBRARIES ${CMAKE_DL_LIBS})

if(TREFOIL_HAS_MPI)
  # Cray's MPICH reaches a GPU only through a library that nothing refers to, and that its modules name.
  set(accelerator $ENV{CRAY_ACCEL_TARGET})
  separate_arguments(transport UNIX_COMMAND "$ENV{PE_MPICH_GTL_DIR_${accelerator}} $ENV{PE_MPICH_GTL_LIBS_${accelerator}}")
  if(transport)
    message(STATUS "Trefoil: Cray's GPU transport with ${transport}")
    set(transport -Wl,--push-state,--no-as-needed ${transport} -Wl,--pop-state)
  endif()
  trefoil_add_plugin(mpi
    SOURCES mpi/file_io.cpp mpi/gpu_awareness.cpp mpi/last_words.cpp mpi/mpi_communicator.cpp mpi/sums.cpp
    SERVICES mpi
    LIBRARIES MPI::MPI_CXX ${transport} ${CMAKE_DL_LIBS})
endif()
