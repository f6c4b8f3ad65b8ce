# The flags of the build with ASan and UBSan, and the precompiled header that halves its time.

# The two checks that are left out compare type_info by address, and each plugin has its own copy.
set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/ignored.txt
  -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

# Clang takes a precompiled header only with the language options that it was made with, so all targets get the same.
add_compile_options(-fPIC -fopenmp -fno-math-errno "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(-fopenmp)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
add_library(trefoil_precompiled OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(trefoil_precompiled PRIVATE ${PROJECT_SOURCE_DIR}/tools/precompiled.hpp)
target_link_libraries(trefoil_precompiled PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(trefoil_precompiled PROPERTIES CXX_COMPILER_LAUNCHER "")  # It holds this checkout's paths.

# For the targets of a folder and of those below it, unless they set DISABLE_PRECOMPILE_HEADERS.
function(trefoil_reuse_precompiled_header folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets trefoil_precompiled)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "INTERFACE_LIBRARY|UTILITY")
      set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)  # The version scripts still hide.
      target_precompile_headers(${target} REUSE_FROM trefoil_precompiled)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    trefoil_reuse_precompiled_header(${below})
  endforeach()
endfunction()
