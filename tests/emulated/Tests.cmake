# The tests that run on hip-emulated.
add_test_program(trefoil_emulated_tests emulated/host_device.cpp emulated/planted_faults.cpp)
target_link_libraries(trefoil_emulated_tests PRIVATE emulated_hip)
if(NOT TREFOIL_EMULATION)
  return()
endif()

set(emulated TREFOIL_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/emulated)
add_trefoil_test(hip-emulated.runtime COMMAND trefoil_emulated_tests ENVIRONMENT ${emulated})
add_suite_tests(BACKENDS hip-emulated ENVIRONMENT ${emulated} OPENBLAS_NUM_THREADS=1
  SUITES archives c_api fields heatbath twisted_clover fused_steps force_kernels forces stout multigrid_quick flow coarse
         quark_kernels fermion_kernels slater)
if(mpirun)
  add_library(rccl MODULE emulated/rccl.cpp)
  set_target_properties(rccl PROPERTIES SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/test_mocks)
  target_link_libraries(rccl PRIVATE emulated_hip MPI::MPI_CXX)

  add_grid_test(hip-emulated 1,1,1,2 ranks,force_kernels,quark_kernels ${emulated})
  # Here MPI reads the device's memory itself, so a halo that is sent before it is packed is wrong.
  add_grid_test(hip-emulated 2,1,1,1 split_in_x,multigrid_quick ${emulated} TREFOIL_GPU_AWARE_MPI=1)
endif()
add_python_tests(emulated TREFOIL_COMMAND=$<TARGET_FILE:trefoil_command> PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/command
  ${emulated})
