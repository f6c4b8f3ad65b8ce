# trefoil_add_plugin(NAME
#   [SOURCES file...]     host code, compiled once
#   [KERNELS file...]     code that uses the SDK, compiled for each backend and instruction set
#   [BACKENDS name...]    of reference, cpu, cuda and hip; those without a toolchain are left out.
#                         Without BACKENDS, the plugin has no kernels and serves all of them.
#   [SCHEMAS file...]     one per node type
#   [SERVICES name...]
#   [LIBRARIES target...]
#   [IS_BACKEND])         the plugin is the backend itself, and is named after it
#
# Writes NAME[-BACKEND[-VARIANT]].so and its manifest into TREFOIL_PLUGIN_DIRECTORY.

set(trefoil_cmake_folder ${CMAKE_CURRENT_LIST_DIR})
file(STRINGS ${trefoil_include_folder}/trefoil/core/plugin.hpp trefoil_abi REGEX "int abi_version = ")
string(REGEX MATCH "[0-9]+" trefoil_abi "${trefoil_abi}")

# Without a build type, as in a new project, kernels would be a hundred times slower.
set(trefoil_optimisation $<$<CONFIG:>:-O2>)

function(trefoil_json_strings result)
  list(TRANSFORM ARGN REPLACE "(.+)" "\"\\1\"")
  list(JOIN ARGN ", " joined)
  set(${result} "[${joined}]" PARENT_SCOPE)
endfunction()

# The functions below read the `plugin_` arguments of trefoil_add_plugin, which calls them.
function(trefoil_write_manifest name backend variant)
  set(types "")
  set(separator "")
  foreach(schema IN LISTS plugin_SCHEMAS)
    get_filename_component(schema ${schema} ABSOLUTE)
    file(READ ${schema} contents)
    string(APPEND types "${separator}${contents}")
    set(separator ",")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
  endforeach()
  trefoil_json_strings(services ${plugin_SERVICES})
  trefoil_json_strings(features ${trefoil_features_${variant}})
  set(priority 0)
  if(backend STREQUAL "cpu")
    set(priority ${trefoil_bytes_${variant}})
  elseif(backend MATCHES "cuda|hip")
    set(priority 100)
  endif()
  file(WRITE ${TREFOIL_PLUGIN_DIRECTORY}/${name}.plugin.json
    "{\"name\": \"${name}\", \"library\": \"${name}.so\", \"abi\": ${trefoil_abi},\n"
    " \"fingerprint\": \"${trefoil_fingerprint}\", \"built_in\": ${trefoil_built_in},\n"
    " \"backend\": \"${backend}\", \"variant\": \"${variant}\", \"cpu_features\": ${features}, \"priority\": ${priority},\n"
    " \"services\": ${services}, \"types\": [\n${types}]}\n")
endfunction()

function(trefoil_add_cpu_kernels target variant)
  list(TRANSFORM trefoil_features_${variant} PREPEND -m OUTPUT_VARIABLE instruction_sets)
  target_sources(${target} PRIVATE ${plugin_KERNELS})
  target_compile_definitions(${target} PRIVATE
    TREFOIL_VECTOR_BYTES=${trefoil_bytes_${variant}} TREFOIL_VARIANT="${variant}")
  target_compile_options(${target} PRIVATE
    ${instruction_sets} ${trefoil_optimisation} -ffp-contract=fast -fno-math-errno -fno-strict-aliasing -Wno-psabi ${TREFOIL_WARNINGS})
  # Left alone, GCC copies and clears vectors in 16-byte pieces, which stalls the loads that follow.
  if(instruction_sets AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    math(EXPR bits "8 * ${trefoil_bytes_${variant}}")
    target_compile_options(${target} PRIVATE -mmove-max=${bits} -mstore-max=${bits})
  endif()
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
endfunction()

function(trefoil_add_cuda_kernels target)
  foreach(kernel IN LISTS plugin_KERNELS)
    get_filename_component(path ${kernel} ABSOLUTE)
    string(REPLACE "${CMAKE_CURRENT_BINARY_DIR}/" "" kernel ${kernel})
    string(MAKE_C_IDENTIFIER ${kernel} stem)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${target}/${stem}.cu)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${path}\"\n")
    target_sources(${target} PRIVATE ${wrapper})
  endforeach()
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
  target_compile_options(${target} PRIVATE
    ${trefoil_optimisation} --expt-relaxed-constexpr -ftz=true -Xcompiler=-Wall,-Wextra $<$<BOOL:${TREFOIL_WERROR}>:-Werror=all-warnings>)
endfunction()

# A call on an AMD card passes spinors through scratch memory, so all is inlined. Packed arithmetic would take pairs of
# registers, and halve the waves. A kernel whose shared memory limits its waves is no fault.
set(trefoil_hip_options -std=c++20 -O3 -DNDEBUG -fPIC -fvisibility=hidden -fgpu-flush-denormals-to-zero
  -fno-slp-vectorize -Xclang -mllvm -Xclang -amdgpu-early-inline-all=true -Xclang -mllvm -Xclang -amdgpu-function-calls=false
  -Wno-unused-const-variable -Wno-pass-failed)

# Compiles the KERNELS with the target's include folders, and the command that follows. It sets `outputs`.
function(trefoil_compile_hip target suffix)
  set(outputs "")
  set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
  set(launcher "")
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")  # It hashes the files, since host and device preprocess apart.
    set(launcher CCACHE_DEPEND=1 ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target})
  foreach(kernel IN LISTS plugin_KERNELS)
    get_filename_component(path ${kernel} ABSOLUTE)
    string(REPLACE "${CMAKE_CURRENT_BINARY_DIR}/" "" kernel ${kernel})
    string(MAKE_C_IDENTIFIER ${kernel} stem)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}/${stem}.${suffix})
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${launcher} ${ARGN} ${TREFOIL_WARNINGS} ${trefoil_hip_options}
              "-I$<JOIN:${folders},;-I>" ${trefoil_stamp} -MD -MF ${output}.d -x hip ${path} -o ${output}
      DEPENDS ${path}
      DEPFILE ${output}.d
      COMMENT "Building HIP object ${target}/${stem}.${suffix}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND outputs ${output})
  endforeach()
  set(outputs ${outputs} PARENT_SCOPE)
endfunction()

function(trefoil_add_hip_kernels target)
  list(TRANSFORM TREFOIL_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  trefoil_compile_hip(${target} o ${TREFOIL_HIPCC} ${architectures} ${trefoil_hip_host_options} -c)
  target_sources(${target} PRIVATE ${outputs})
  target_link_libraries(${target} PRIVATE ${TREFOIL_HIP_RUNTIME})
endfunction()

# The library and its manifest, without kernels. It sets `target`.
function(trefoil_add_bare_module plugin backend variant)
  set(words ${plugin} ${backend} ${variant})
  if(plugin_IS_BACKEND)
    list(POP_FRONT words)
  endif()
  list(JOIN words "-" name)
  set(target plugin-${name})
  add_library(${target} MODULE $<TARGET_OBJECTS:trefoil_plugin_entry>)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD OFF PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${TREFOIL_PLUGIN_DIRECTORY} CXX_VISIBILITY_PRESET hidden)
  if(plugin_SOURCES)
    target_link_libraries(${target} PRIVATE plugin-${plugin}-host)
  endif()
  target_link_libraries(${target} PRIVATE trefoil::trefoil ${plugin_LIBRARIES} Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--version-script=${trefoil_cmake_folder}/plugin.map)
  if(NOT TREFOIL_SANITIZE)  # The sanitizers' runtime is in the program.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  trefoil_write_manifest(${name} "${backend}" "${variant}")
  set(target ${target} PARENT_SCOPE)
endfunction()

function(trefoil_add_module plugin backend variant)
  trefoil_add_bare_module(${plugin} "${backend}" "${variant}")
  if(backend STREQUAL "cpu")
    trefoil_add_cpu_kernels(${target} ${variant})
  elseif(backend STREQUAL "cuda")
    trefoil_add_cuda_kernels(${target})
  elseif(backend STREQUAL "hip")
    trefoil_add_hip_kernels(${target})
  endif()
  set_property(GLOBAL APPEND PROPERTY trefoil_plugins ${target})
endfunction()

# Replaces the KERNELS by one source that includes them all.
function(trefoil_unite_kernels plugin)
  set(includes "")
  foreach(kernel IN LISTS plugin_KERNELS)
    get_filename_component(path ${kernel} ABSOLUTE)
    string(APPEND includes "#include \"${path}\"\n")
  endforeach()
  set(united ${CMAKE_CURRENT_BINARY_DIR}/${plugin}_kernels.cpp)
  file(CONFIGURE OUTPUT ${united} CONTENT "${includes}")
  set(plugin_KERNELS ${united} PARENT_SCOPE)
endfunction()

function(trefoil_add_plugin plugin)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "IS_BACKEND" "" "SOURCES;KERNELS;BACKENDS;SCHEMAS;SERVICES;LIBRARIES")
  if(plugin_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "trefoil_add_plugin(${plugin}): unknown arguments ${plugin_UNPARSED_ARGUMENTS}")
  endif()
  if(plugin_KERNELS AND (NOT plugin_BACKENDS OR "reference" IN_LIST plugin_BACKENDS))
    message(FATAL_ERROR "trefoil_add_plugin(${plugin}): KERNELS need BACKENDS, of cpu, cuda and hip")
  endif()
  if(NOT TARGET trefoil_plugin_entry)
    add_library(trefoil_plugin_entry OBJECT ${trefoil_cmake_folder}/plugin_entry.cpp)
    set_target_properties(trefoil_plugin_entry PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(trefoil_plugin_entry PRIVATE ${trefoil_fingerprint_folder})
    target_link_libraries(trefoil_plugin_entry PRIVATE trefoil::trefoil)
  endif()
  if(plugin_KERNELS AND TREFOIL_UNITY_KERNELS)
    trefoil_unite_kernels(${plugin})
  endif()
  if(plugin_IS_BACKEND)
    list(APPEND plugin_SERVICES backend)
  endif()
  if(plugin_SOURCES)
    add_library(plugin-${plugin}-host OBJECT ${plugin_SOURCES})
    set_target_properties(plugin-${plugin}-host PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
    target_compile_options(plugin-${plugin}-host PRIVATE ${TREFOIL_WARNINGS} ${trefoil_optimisation})
    target_link_libraries(plugin-${plugin}-host PRIVATE trefoil::trefoil ${plugin_LIBRARIES})
  endif()
  if(NOT plugin_BACKENDS)
    trefoil_add_module(${plugin} "" "")
  endif()
  foreach(backend IN LISTS plugin_BACKENDS)
    string(TOUPPER ${backend} option)
    if(backend STREQUAL "cpu")
      foreach(variant IN LISTS TREFOIL_CPU_VARIANTS)
        trefoil_add_module(${plugin} cpu ${variant})
      endforeach()
    elseif(NOT backend MATCHES "^(reference|cuda|hip)$")
      message(FATAL_ERROR "trefoil_add_plugin(${plugin}): unknown backend ${backend}; use reference, cpu, cuda or hip")
    elseif(backend STREQUAL "reference" OR TREFOIL_HAS_${option})
      trefoil_add_module(${plugin} ${backend} "")
    endif()
  endforeach()
  if("hip" IN_LIST plugin_BACKENDS)
    foreach(check IN LISTS trefoil_hip_checks)  # Only Trefoil's own tests name any.
      cmake_language(CALL ${check} ${plugin})
    endforeach()
  endif()
endfunction()
