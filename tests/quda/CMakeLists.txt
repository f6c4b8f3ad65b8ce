# A C program that calls libquda as tmLQCD does, and compares with the reference plugin.
enable_language(C)
add_executable(trefoil_quda_test arrays.c calls.c host.c main.c refusals.c)
set_target_properties(trefoil_quda_test PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF UNITY_BUILD OFF
  LINKER_LANGUAGE CXX)  # The C linker of conda-forge does not find libstdc++.
target_compile_options(trefoil_quda_test PRIVATE -O0 -pedantic ${TREFOIL_WARNINGS})
target_compile_definitions(trefoil_quda_test PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(trefoil_quda_test PRIVATE quda trefoil m)
if(mpirun)
  find_package(MPI REQUIRED COMPONENTS C)
  target_compile_definitions(trefoil_quda_test PRIVATE WITH_MPI)
  target_link_libraries(trefoil_quda_test PRIVATE MPI::MPI_C)
endif()

add_trefoil_test(quda.refusals COMMAND trefoil_quda_test refusals ENVIRONMENT OMP_NUM_THREADS=1)
foreach(backend IN ITEMS cpu ${gpus})
  add_trefoil_test(${backend}.quda
    COMMAND trefoil_quda_test ENVIRONMENT TREFOIL_TEST_BACKEND=${backend} OMP_NUM_THREADS=1)
  if(mpirun)
    add_trefoil_test(${backend}.quda.ranks
      COMMAND ${mpirun} -n 2 $<TARGET_FILE:trefoil_quda_test> ranks
      ENVIRONMENT TREFOIL_TEST_BACKEND=${backend} ${mpi_environment})
    set_tests_properties(${backend}.quda.ranks PROPERTIES PROCESSORS 2)
  endif()
endforeach()
