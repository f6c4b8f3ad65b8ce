# Compiles the kernels for AMD's two targets with TREFOIL_AMD_CLANG, as far as their assembly, for test_kernels.py.
if(NOT TREFOIL_AMD_CLANG)
  return()
endif()

# The device libraries are named one by one, since those of an older ROCm have none for gfx942. That of gfx940 serves.
find_path(TREFOIL_AMD_BITCODE ocml.bc HINTS ENV ROCM_PATH PATHS /opt/rocm /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  PATH_SUFFIXES amdgcn/bitcode REQUIRED)
list(APPEND trefoil_hip_checks trefoil_assemble_for_amd)

function(trefoil_assemble_for_amd plugin)
  set(target amd-${plugin})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${plugin_KERNELS})  # It only gathers the include folders.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PRIVATE trefoil::trefoil ${plugin_LIBRARIES})
  set(cards gfx90a gfx942)
  set(versions 90a 940)
  foreach(card version IN ZIP_LISTS cards versions)
    set(libraries hip ocml ockl oclc_daz_opt_on oclc_unsafe_math_off oclc_finite_only_off oclc_correctly_rounded_sqrt_on
      oclc_wavefrontsize64_on oclc_abi_version_400 oclc_isa_version_${version})
    list(TRANSFORM libraries REPLACE "(.+)" "-Xclang;-mlink-builtin-bitcode;-Xclang;${TREFOIL_AMD_BITCODE}/\\1.bc")
    trefoil_compile_hip(${target} ${card}.s ${TREFOIL_AMD_CLANG} --cuda-device-only --offload-arch=${card} -nogpulib
      -mcode-object-version=4 -Wno-deprecated-declarations ${libraries} -S)  # GCC 12's own headers use such.
    add_custom_target(${target}-${card} ALL DEPENDS ${outputs})
    set_property(GLOBAL APPEND PROPERTY trefoil_amd_assembly ${outputs})
  endforeach()
endfunction()
