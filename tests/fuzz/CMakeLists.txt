add_executable(trefoil_fuzz targets.cpp
  $<TARGET_OBJECTS:plugin-io-host> $<TARGET_OBJECTS:plugin-hmc-host> $<TARGET_OBJECTS:trefoil_plugin_entry>)
find_package(ZLIB REQUIRED)
target_compile_options(trefoil_fuzz PRIVATE ${TREFOIL_WARNINGS})
target_compile_definitions(trefoil_fuzz PRIVATE TREFOIL_SAMPLES="${PROJECT_SOURCE_DIR}/tests/data/version_1")
target_include_directories(trefoil_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(trefoil_fuzz PRIVATE trefoil ZLIB::ZLIB)
target_link_options(trefoil_fuzz PRIVATE -fsanitize=fuzzer)

# The fuzzer follows the code that parses.
set(TREFOIL_FUZZ_OPTIMISATION -O1 CACHE STRING "For the parsers: -O1 gets through more inputs, and -O0 builds sooner")
foreach(parser IN ITEMS trefoil plugin-io-host)
  target_compile_options(${parser} PRIVATE ${TREFOIL_FUZZ_OPTIMISATION} -fsanitize=fuzzer-no-link)
endforeach()
foreach(parser IN ITEMS plugin-hmc-host plugin-multigrid-host)
  target_compile_options(${parser} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
add_dependencies(trefoil_fuzz
  plugin-reference plugin-textbook-reference plugin-gauge plugin-io plugin-krylov plugin-multigrid)
