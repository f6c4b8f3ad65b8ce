find_package(nlohmann_json 3.10 REQUIRED)
find_path(TREFOIL_BOOST_INCLUDE boost/dll/shared_library.hpp REQUIRED)
find_path(TREFOIL_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(TREFOIL_RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(TREFOIL_VALIJSON_INCLUDE valijson/validator.hpp REQUIRED)

foreach(name IN ITEMS job host)
  file(READ ${PROJECT_SOURCE_DIR}/schemas/${name}.json ${name}_schema)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schemas/${name}.json)
endforeach()
configure_file(src/job_schema.hpp.in generated/job_schema.hpp @ONLY)
configure_file(src/host/host_schema.hpp.in generated/host_schema.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB host_sources CONFIGURE_DEPENDS src/host/*.cpp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${host_sources} PROPERTIES UNITY_GROUP host)
add_library(trefoil SHARED ${sources} ${host_sources})
add_library(trefoil::trefoil ALIAS trefoil)
target_compile_features(trefoil PUBLIC cxx_std_20)
target_compile_options(trefoil PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION} -fno-semantic-interposition)
set_target_properties(trefoil PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_definitions(trefoil PRIVATE
  TREFOIL_VERSION="${PROJECT_VERSION}" BOOST_DLL_USE_STD_FS FMT_HEADER_ONLY VALIJSON_USE_EXCEPTIONS=1)
target_include_directories(trefoil
  PUBLIC $<BUILD_INTERFACE:${trefoil_include_folder}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(trefoil SYSTEM
  PUBLIC $<BUILD_INTERFACE:${TREFOIL_FMT_INCLUDE}> $<BUILD_INTERFACE:${TREFOIL_RANDOM123_INCLUDE}>
  PRIVATE ${TREFOIL_BOOST_INCLUDE} ${TREFOIL_VALIJSON_INCLUDE})
target_link_libraries(trefoil PUBLIC nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS})
