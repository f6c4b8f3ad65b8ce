find_path(TREFOIL_BOOST_INCLUDE boost/dll/shared_library.hpp REQUIRED)
include(cmake/Pinned.cmake)

foreach(name IN ITEMS job host)
  file(READ ${PROJECT_SOURCE_DIR}/schemas/${name}.json ${name}_schema)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schemas/${name}.json)
endforeach()
configure_file(src/core/job_schema.hpp.in generated/job_schema.hpp @ONLY)
configure_file(src/host/host_schema.hpp.in generated/host_schema.hpp @ONLY)

# Release 0.1 had these headers in one folder. Each keeps its old path through a header that includes it.
set(flat_headers
  core/component core/config core/context core/error core/format core/graph core/job core/json core/json_text
  core/launcher core/limits core/log core/plugin core/registry core/run core/schema core/task core/timing core/types
  core/validation field/backend field/blas field/boundary field/buffer field/communicator field/field
  field/field_access field/halo field/lattice field/memory_pool field/philox field/random field/scalars
  field/stencil_plan file/archive file/atomic_file gauge/force_check gauge/force_term gauge/gauge_field
  gauge/link_derivative host/c_api linear/adaptive linear/eigensolver linear/formula_operator linear/normal_operator
  linear/operator linear/solver linear/solver_statistics linear/stencil_operator measure/measurement
  measure/source_loop service/coarse service/dynamics service/host_arrays)
set(trefoil_forwarding_folder ${PROJECT_BINARY_DIR}/include)
set(trefoil_forwarding_folder ${trefoil_forwarding_folder} PARENT_SCOPE)
foreach(header IN LISTS flat_headers)
  get_filename_component(name ${header} NAME)
  file(CONFIGURE OUTPUT ${trefoil_forwarding_folder}/trefoil/${name}.hpp
    CONTENT "#pragma once\n\n#include \"trefoil/${header}.hpp\"\n")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
foreach(source IN LISTS sources)
  set(group numerics)
  if(source MATCHES "/src/(campaign|core|host)/[^/]*$")
    set(group ${CMAKE_MATCH_1})
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
# The fingerprint changes with every header, so the one source that holds it is compiled alone.
set_source_files_properties(src/core/loader.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON INCLUDE_DIRECTORIES ${trefoil_fingerprint_folder})
add_library(trefoil SHARED ${sources})
trefoil_publish_library(trefoil)
add_library(trefoil::trefoil ALIAS trefoil)
target_compile_features(trefoil PUBLIC cxx_std_20)
target_compile_options(trefoil PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION} -fno-semantic-interposition)
set_target_properties(trefoil PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_definitions(trefoil PRIVATE BOOST_DLL_USE_STD_FS FMT_HEADER_ONLY VALIJSON_USE_EXCEPTIONS=1)
target_include_directories(trefoil
  PUBLIC $<BUILD_INTERFACE:${trefoil_include_folder}> $<BUILD_INTERFACE:${trefoil_forwarding_folder}>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(trefoil SYSTEM
  PUBLIC $<BUILD_INTERFACE:${TREFOIL_FMT_INCLUDE}> $<BUILD_INTERFACE:${TREFOIL_RANDOM123_INCLUDE}>
  PRIVATE ${TREFOIL_BOOST_INCLUDE} ${TREFOIL_VALIJSON_INCLUDE})
target_link_libraries(trefoil PUBLIC nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
