find_path(TREFOIL_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)

set(template_files "")
foreach(name IN ITEMS CMakeLists.txt job.json my_operator.cpp my_operator.json)
  set(path ${PROJECT_SOURCE_DIR}/tools/plugin_template/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} contents)
  string(APPEND template_files "{\"${name}\", R\"file(${contents})file\"},")
endforeach()
configure_file(plugin_template.hpp.in generated/plugin_template.hpp @ONLY)

# The fuzzer links it too.
file(GLOB import_sources CONFIGURE_DEPENDS import/*.cpp)
add_library(trefoil_import OBJECT ${import_sources})
set_target_properties(trefoil_import PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(trefoil_import PRIVATE ${TREFOIL_WARNINGS} $<$<CONFIG:Release>:-O0>)
target_link_libraries(trefoil_import PRIVATE trefoil)

file(GLOB sources CONFIGURE_DEPENDS *.cpp hmc_tuning/*.cpp)
add_executable(trefoil_command ${sources})
set_target_properties(trefoil_command PROPERTIES OUTPUT_NAME trefoil)
target_compile_options(trefoil_command PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION})
target_include_directories(trefoil_command SYSTEM PRIVATE ${TREFOIL_CLI11_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(trefoil_command PRIVATE trefoil trefoil_import)
