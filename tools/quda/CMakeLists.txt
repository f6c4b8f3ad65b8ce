# libquda, with its header and its CMake package. They form a prefix of their own, in the build as in an installation,
# so that they are found only by those who name it.
set(folder trefoil-quda)
set(built ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder})
set(installed ${CMAKE_INSTALL_LIBDIR}/${folder})
configure_file(include/quda.h ${built}/include/quda.h COPYONLY)
configure_file(QUDAConfig.cmake ${built}/lib/cmake/QUDA/QUDAConfig.cmake COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(quda SHARED ${sources})
set_target_properties(quda PROPERTIES
  SOVERSION trefoil.${trefoil_soversion}  # So the loader never takes QUDA's own library for this one.
  LIBRARY_OUTPUT_DIRECTORY ${built}/lib INSTALL_RPATH $ORIGIN/../.. INSTALL_RPATH_USE_LINK_PATH ON
  UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/quda.map)
target_include_directories(quda PUBLIC include)
target_compile_options(quda PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION})
target_compile_definitions(quda PRIVATE FMT_HEADER_ONLY)
target_link_options(quda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/quda.map)
target_link_libraries(quda PRIVATE trefoil)
if(TREFOIL_HAS_MPI)
  target_compile_definitions(quda PRIVATE TREFOIL_QUDA_MPI)
  target_link_libraries(quda PRIVATE MPI::MPI_CXX)
endif()

install(TARGETS quda LIBRARY DESTINATION ${installed}/lib COMPONENT quda)
install(FILES include/quda.h DESTINATION ${installed}/include COMPONENT quda)
install(FILES QUDAConfig.cmake DESTINATION ${installed}/lib/cmake/QUDA COMPONENT quda)

if(TREFOIL_HAS_CUDA AND TREFOIL_TESTS)
  find_package(CUDAToolkit REQUIRED)
  add_executable(trefoil_quda_bench bench.cpp)
  target_compile_options(trefoil_quda_bench PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION})
  target_link_libraries(trefoil_quda_bench PRIVATE quda trefoil CUDA::cudart_static)
endif()
