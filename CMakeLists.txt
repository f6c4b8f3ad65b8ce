cmake_minimum_required(VERSION 3.22)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Kernels state their own unrolling, so -O3 only compiles longer")
project(trefoil VERSION 0.2.0 LANGUAGES CXX)
set(trefoil_soversion 0)  # Raised only if a released C program would no longer run.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(TREFOIL_TESTS "Build the tests" OFF)
option(CMAKE_UNITY_BUILD "Compile the host sources of a target together, which takes a third of the time" ON)
option(TREFOIL_UNITY_KERNELS "Compile the kernels of a plugin together: a first build is quicker, and one after an edit slower" OFF)
option(TREFOIL_WERROR "Treat compiler warnings as errors" OFF)
option(TREFOIL_SANITIZE "Build with ASan and UBSan, and build the fuzzers; needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)  # so that the build folder can be moved
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(TREFOIL_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/trefoil)

# For code that handles JSON and text, where optimisation costs build time and gains nothing.
set(TREFOIL_LIGHT_OPTIMISATION $<$<CONFIG:Release>:-O1>)
set(TREFOIL_WARNINGS -Wall -Wextra -Wshadow $<$<BOOL:${TREFOIL_WERROR}>:-Werror>)

if(SKBUILD AND TREFOIL_PREBUILT)  # pip packs a finished build, and compiles only the extension module
  add_subdirectory(tools/python)
  return()
endif()

include(GNUInstallDirs)
set(trefoil_include_folder ${PROJECT_SOURCE_DIR}/framework/include)
set(trefoil_built_in true)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(TREFOIL_FMT_INCLUDE fmt/core.h REQUIRED)
file(GLOB_RECURSE trefoil_headers CONFIGURE_DEPENDS framework/include/*.hpp plugins/slater/include/*.hpp)
include(framework/cmake/Fingerprint.cmake)
include(framework/cmake/Toolchains.cmake)
include(framework/cmake/AddPlugin.cmake)

# Gives a shared library its SOVERSION, and hides every symbol that is not Trefoil's.
configure_file(framework/cmake/library.map.in library.map @ONLY)
function(trefoil_publish_library target)
  set_target_properties(${target} PROPERTIES SOVERSION ${trefoil_soversion} LINK_DEPENDS ${PROJECT_BINARY_DIR}/library.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/library.map)
endfunction()

if(TREFOIL_SANITIZE)
  include(tests/sanitize/Sanitizers.cmake)
endif()

add_subdirectory(framework)
add_subdirectory(backends)
add_subdirectory(plugins)
add_subdirectory(tools/cli)
include(framework/cmake/Quickstart.cmake)
include(framework/cmake/Package.cmake)  # before the tests add their plugins
if(SKBUILD)
  add_subdirectory(tools/python)
endif()
if(TREFOIL_SANITIZE)
  add_subdirectory(tests/fuzz)
endif()
if(TREFOIL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TREFOIL_SANITIZE)
  trefoil_reuse_precompiled_header(${PROJECT_SOURCE_DIR})
endif()
