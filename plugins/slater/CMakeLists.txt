# The public headers, for programs that use an engine and for plugins that supply orbitals.
add_library(trefoil_slater INTERFACE)
target_include_directories(trefoil_slater INTERFACE include)
target_link_libraries(trefoil_slater INTERFACE OpenMP::OpenMP_CXX)

# The functions of trefoil_slater.h, which libtrefoil cannot hold since it knows no plugin.
add_library(trefoil_slater_c SHARED c_api.cpp)
trefoil_publish_library(trefoil_slater_c)
set_target_properties(trefoil_slater_c PROPERTIES OUTPUT_NAME trefoil_slater EXPORT_NAME slater INSTALL_RPATH $ORIGIN)
target_include_directories(trefoil_slater_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_options(trefoil_slater_c PRIVATE ${TREFOIL_WARNINGS})
target_link_libraries(trefoil_slater_c PUBLIC trefoil)

trefoil_add_plugin(slater
  SOURCES slater.cpp engine/engine.cpp
          drivers/dmc.cpp drivers/monte_carlo.cpp drivers/population.cpp drivers/statistics.cpp drivers/vmc.cpp
  SCHEMAS ${nodes}/slater.json ${nodes}/vmc.json ${nodes}/dmc.json
  SERVICES slater_engines
  LIBRARIES trefoil_slater)

# One source serves the host and the GPUs.
set(sources drivers/moves.cpp orbitals/harmonic_trap.cpp orbitals/plane_waves.cpp)
set(offers SCHEMAS ${nodes}/harmonic_trap.json ${nodes}/plane_waves.json SERVICES slater_moves LIBRARIES trefoil_slater)
trefoil_add_plugin(slater_walkers BACKENDS reference cpu SOURCES ${sources} ${offers})
trefoil_add_plugin(slater_walkers BACKENDS cuda hip KERNELS ${sources} ${offers})
target_compile_options(plugin-slater_walkers-host PRIVATE -fno-math-errno)

set(offers SERVICES slater_inverses LIBRARIES trefoil_slater)
trefoil_add_plugin(slater_textbook BACKENDS reference SOURCES engine/textbook.cpp ${offers} Eigen3::Eigen)
trefoil_add_plugin(slater_kernels BACKENDS cuda hip KERNELS gpu/gpu_inverses.cpp ${offers})

find_library(TREFOIL_OPENBLAS openblas)
find_path(TREFOIL_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas)
if(TREFOIL_OPENBLAS AND TREFOIL_OPENBLAS_INCLUDE)
  add_library(trefoil_openblas INTERFACE)
  target_include_directories(trefoil_openblas SYSTEM INTERFACE ${TREFOIL_OPENBLAS_INCLUDE})
  target_link_libraries(trefoil_openblas INTERFACE ${TREFOIL_OPENBLAS})
  trefoil_add_plugin(slater_openblas BACKENDS cpu SOURCES engine/openblas_inverses.cpp ${offers} trefoil_openblas)
  # Complex numbers are multiplied and divided in line, and loops over a row are vectorised.
  target_compile_options(plugin-slater_openblas-host PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-fcx-fortran-rules -fvect-cost-model=dynamic>)
elseif(TREFOIL_TESTS)
  message(FATAL_ERROR "The tests need OpenBLAS")
else()
  message(STATUS "Trefoil: no OpenBLAS; the backend cpu will have no Slater determinants")
endif()

if(TREFOIL_HAS_CUDA)
  find_package(CUDAToolkit QUIET)
  if(TARGET CUDA::cublas)
    trefoil_add_plugin(slater_cublas BACKENDS cuda SOURCES gpu/cublas.cpp SERVICES slater_products LIBRARIES CUDA::cublas)
  else()
    message(STATUS "Trefoil: no cuBLAS; Slater updates will use the portable matrix products")
  endif()
endif()
