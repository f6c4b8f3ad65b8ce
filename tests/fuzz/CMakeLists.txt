add_executable(trefoil_fuzz targets.cpp
  $<TARGET_OBJECTS:plugin-io-host> $<TARGET_OBJECTS:plugin-hmc-host> $<TARGET_OBJECTS:trefoil_plugin_entry>)
find_package(ZLIB REQUIRED)
target_compile_options(trefoil_fuzz PRIVATE ${TREFOIL_WARNINGS})
target_compile_definitions(trefoil_fuzz PRIVATE TREFOIL_SAMPLES="${PROJECT_SOURCE_DIR}/tests/data/version_1")
target_include_directories(trefoil_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/plugins ${PROJECT_SOURCE_DIR}/tools/cli)
target_link_libraries(trefoil_fuzz PRIVATE trefoil trefoil_import ZLIB::ZLIB)
target_link_options(trefoil_fuzz PRIVATE -fsanitize=fuzzer)

# The fuzzer follows the code that parses. That takes long to compile, and is of no use for replaying inputs.
option(TREFOIL_FUZZ_COVERAGE "Instrument and optimise the parsers, so that the fuzzer can find new inputs" OFF)
if(TREFOIL_FUZZ_COVERAGE)
  foreach(parser IN ITEMS trefoil trefoil_import plugin-io-host plugin-hmc-host plugin-multigrid-host)
    target_compile_options(${parser} PRIVATE -fsanitize=fuzzer-no-link)
    set_target_properties(${parser} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endforeach()
  target_compile_options(trefoil PRIVATE -O1)
  target_compile_options(plugin-io-host PRIVATE -O1)
endif()
add_dependencies(trefoil_fuzz
  plugin-reference plugin-textbook-reference plugin-gauge plugin-io plugin-krylov plugin-multigrid)
