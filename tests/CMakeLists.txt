find_path(TREFOIL_DOCTEST_INCLUDE doctest/doctest.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trefoil_tests ${sources})
set_source_files_properties(support.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # It holds doctest itself.
target_compile_options(trefoil_tests PRIVATE -O0)
target_include_directories(trefoil_tests SYSTEM PRIVATE ${TREFOIL_DOCTEST_INCLUDE})
target_link_libraries(trefoil_tests PRIVATE trefoil)
