find_path(TREFOIL_DOCTEST_INCLUDE doctest/doctest.h REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} SYSTEM PRIVATE ${TREFOIL_DOCTEST_INCLUDE})
  target_link_libraries(${name} PRIVATE trefoil)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_test_program(trefoil_tests ${sources})
set_source_files_properties(support.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It holds doctest itself.
target_sources(trefoil_tests PRIVATE ../plugins/slater/drivers/statistics.cpp ../backends/gpu/relay.cpp)
target_link_libraries(trefoil_tests PRIVATE trefoil_slater trefoil_slater_c trefoil_openblas OpenMP::OpenMP_CXX)

set(TREFOIL_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/test_plugins)
set(trefoil_built_in false)
trefoil_add_plugin(failing SOURCES plugins/fail_on_rank.cpp plugins/inject.cpp
  SCHEMAS plugins/fail_on_rank.json plugins/inject.json)
trefoil_add_plugin(echo SOURCES plugins/echo.cpp SCHEMAS plugins/echo.json)
trefoil_add_plugin(toys SOURCES plugins/planted_faults.cpp plugins/toy_stencils.cpp
  SCHEMAS plugins/broken_operator.json plugins/broken_term.json plugins/link_weight.json plugins/toy_stencil.json)
trefoil_add_plugin(toy_nodes SOURCES plugins/toy_nodes.cpp plugins/toy_walls.cpp
  SCHEMAS plugins/toy_gauge.json plugins/toy_gauge_without_force.json plugins/toy_solver.json
          plugins/toy_source.json plugins/toy_walls.json)
foreach(other IN ITEMS other_abi other_headers)
  add_library(${other} MODULE plugins/other_abi.cpp)
  set_target_properties(${other} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${TREFOIL_PLUGIN_DIRECTORY})
  target_compile_definitions(${other} PRIVATE OTHER_ABI=$<IF:$<STREQUAL:${other},other_abi>,1000,0>)
  target_link_libraries(${other} PRIVATE trefoil)
endforeach()

# The manual's formulas, which tests/package otherwise builds against an installation.
if(TREFOIL_SANITIZE)
  foreach(formula IN ITEMS docs/examples/staggered/staggered tools/plugin_template/my_operator)
    get_filename_component(name ${formula} NAME)
    trefoil_add_plugin(${name} BACKENDS cpu KERNELS ../${formula}.cpp SCHEMAS ../${formula}.json)
  endforeach()
endif()

# For LD_PRELOAD.
foreach(mock IN ITEMS adopt_locale failing_disk other_mpi)
  add_library(${mock} MODULE mocks/${mock}.cpp)
  set_target_properties(${mock} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/test_mocks)
  target_link_libraries(${mock} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# A test whose backend has no hardware here exits with 77, and is reported as skipped. Tests share the cores, so no
# thread or rank may spin while it waits.
function(add_trefoil_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  string(MAKE_C_IDENTIFIER ${name} folder)  # Two launchers that start together would race for one session folder.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mpi/${folder})
  set(environment TREFOIL_SOURCE=${PROJECT_SOURCE_DIR} PYTHONDONTWRITEBYTECODE=1 TREFOIL_POISON=1
    TREFOIL_BRIEF_BENCHMARKS=1
    OMP_WAIT_POLICY=passive OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/mpi/${folder} ${test_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 900
    FAIL_REGULAR_EXPRESSION "Ran 0 tests")
  if(name MATCHES "^(cuda|hip)\\.")  # Some of these fill the card, or watch its free memory.
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON LABELS ${CMAKE_MATCH_1})
  endif()
endfunction()

set(gpus "")
foreach(gpu IN ITEMS cuda hip)
  if(TARGET plugin-${gpu})
    list(APPEND gpus ${gpu})
  endif()
endforeach()
list(TRANSFORM TREFOIL_CPU_VARIANTS PREPEND cpu- OUTPUT_VARIABLE cpus)

function(add_suite_tests)
  cmake_parse_arguments(PARSE_ARGV 0 each "" "" "BACKENDS;SUITES;ENVIRONMENT")
  foreach(backend IN LISTS each_BACKENDS)
    foreach(suite IN LISTS each_SUITES)
      add_trefoil_test(${backend}.${suite}
        COMMAND trefoil_tests --test-suite=${suite} ENVIRONMENT TREFOIL_TEST_BACKEND=${backend} ${each_ENVIRONMENT})
    endforeach()
  endforeach()
endfunction()

# Kernels differ between the builds of the cpu backend, so their suites run on each one.
add_suite_tests(BACKENDS reference ${cpus} ${gpus}
  SUITES archives c_api fields heatbath twisted_clover fused_steps force_kernels forces stout tmlqcd multigrid_quick
         flow)
add_suite_tests(BACKENDS ${cpus} ${gpus} SUITES coarse fermion_kernels)
add_suite_tests(BACKENDS reference ${cpus} ${gpus} SUITES quark_kernels)

# Algorithms are the same code on every backend. They run on the best build of cpu, and on a GPU for its queue.
add_suite_tests(BACKENDS cpu ${gpus} SUITES solvers solver_methods solver_stacks eigen multigrid memory)
add_suite_tests(BACKENDS cpu ${gpus} SUITES instanton)
add_suite_tests(BACKENDS reference cpu ${gpus} SUITES tmlqcd_public)
add_suite_tests(BACKENDS reference cpu ${gpus} SUITES slater ENVIRONMENT OPENBLAS_NUM_THREADS=1)

set(mpirun "")
if(TREFOIL_HAS_MPI AND MPIEXEC_EXECUTABLE)
  set(mpirun ${MPIEXEC_EXECUTABLE})
  # Naming the layer ob1 saves each launch the search for a network.
  set(mpi_environment OMPI_MCA_pml=ob1 OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_sharedfp=^lockedfile
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  function(add_grid_test backend grid suites)
    string(REPLACE "," "*" product ${grid})
    math(EXPR ranks ${product})
    add_trefoil_test(${backend}.grid.${grid}
      COMMAND ${mpirun} -n ${ranks} $<TARGET_FILE:trefoil_tests> --test-suite=${suites}
      ENVIRONMENT TREFOIL_TEST_BACKEND=${backend} TREFOIL_TEST_GRID=${grid} ${mpi_environment} ${ARGN})
    set_tests_properties(${backend}.grid.${grid} PROPERTIES PROCESSORS ${ranks})
  endfunction()
  foreach(backend IN ITEMS cpu ${gpus})
    add_grid_test(${backend} 2,1,1,1
      ranks,tmlqcd,split_in_x,fused_steps,solver_methods,solver_stacks,coarse,force_kernels,forces,stout,flow)
    add_grid_test(${backend} 4,1,1,1 ranks,split_in_x,archives)
    foreach(grid IN ITEMS 1,1,1,2 1,2,1,2 2,1,2,1)  # The odd grids below split y and z alone.
      add_grid_test(${backend} ${grid} ranks,force_kernels,tmlqcd)
    endforeach()
    add_grid_test(${backend} 1,1,3,1 ranks,coarse,force_kernels,flow,quark_kernels)
    add_grid_test(${backend} 2,2,2,2 multigrid_quick)  # A rank holds one coarse site, and none of the other parity.
    add_grid_test(${backend} 1,5,1,1 ranks)
    add_grid_test(${backend} 1,1,1,3 fermion_kernels)
    add_grid_test(${backend} 2,2,1,1 fermion_kernels)
  endforeach()
  add_grid_test(reference 2,1,1,2 ranks)

  add_test_program(trefoil_host_test host_program/main.cpp)
  target_link_libraries(trefoil_host_test PRIVATE MPI::MPI_CXX)
  add_trefoil_test(host_program COMMAND ${mpirun} -n 5 $<TARGET_FILE:trefoil_host_test> ENVIRONMENT ${mpi_environment})
endif()

if(NOT TREFOIL_SANITIZE)  # Its options and its precompiled header are for C++.
  add_subdirectory(quda)
endif()

# One test for each file FOLDER/test_NAME.py, called FOLDER.NAME. The further arguments are its environment.
function(add_python_tests folder)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(script IN LISTS scripts)
    get_filename_component(module ${script} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${module})
    add_trefoil_test(${folder}.${name}
      COMMAND Python3::Interpreter -m unittest discover --verbose -s ${CMAKE_CURRENT_SOURCE_DIR}/${folder} -p ${module}.py
      ENVIRONMENT TREFOIL_MPIRUN=${mpirun} ${ARGN})
  endforeach()
endfunction()
add_python_tests(command TREFOIL_COMMAND=$<TARGET_FILE:trefoil_command>)
add_python_tests(package TREFOIL_BUILD=${PROJECT_BINARY_DIR} ${mpi_environment})

if(TARGET emulated_hip)
  include(emulated/Tests.cmake)
endif()

get_property(assembly GLOBAL PROPERTY trefoil_amd_assembly)
if(assembly)
  list(JOIN assembly ":" assembly)
  add_python_tests(amd_code TREFOIL_AMD_ASSEMBLY=${assembly})
endif()

add_trefoil_test(python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/install-and-test $<TARGET_FILE:Python3::Interpreter> ${PROJECT_BINARY_DIR}
  ENVIRONMENT TREFOIL_MPIRUN=${mpirun} ${mpi_environment})

# The longest start first, so that no core idles at the end.
set_tests_properties(package.package PROPERTIES COST 100)
set_tests_properties(package.released python command.run command.hmc PROPERTIES COST 50)
