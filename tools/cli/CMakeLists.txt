find_path(TREFOIL_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trefoil_command ${sources})
set_target_properties(trefoil_command PROPERTIES OUTPUT_NAME trefoil)
target_compile_options(trefoil_command PRIVATE ${TREFOIL_WARNINGS} ${TREFOIL_LIGHT_OPTIMISATION})
target_include_directories(trefoil_command SYSTEM PRIVATE ${TREFOIL_CLI11_INCLUDE})
target_link_libraries(trefoil_command PRIVATE trefoil)
