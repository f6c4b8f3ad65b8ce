# The test backend hip-emulated: the HIP sources, compiled for the processor against include/hip/hip_runtime.h. Its
# plugins go to lib/emulated, and are not installed.
find_library(TREFOIL_BOOST_CONTEXT boost_context REQUIRED)
set(folder ${CMAKE_CURRENT_LIST_DIR})
add_library(emulated_hip SHARED ${folder}/device.cpp ${folder}/queues.cpp ${folder}/waves.cpp)
target_include_directories(emulated_hip SYSTEM INTERFACE ${folder}/include)
target_include_directories(emulated_hip PRIVATE ${folder}/include)
target_include_directories(emulated_hip SYSTEM PRIVATE ${TREFOIL_BOOST_INCLUDE})
target_compile_options(emulated_hip PRIVATE ${TREFOIL_WARNINGS})
target_link_libraries(emulated_hip PUBLIC ${TREFOIL_BOOST_CONTEXT})

if(TREFOIL_EMULATION)
  list(APPEND trefoil_hip_checks trefoil_emulate_hip)
endif()

function(trefoil_emulate_hip plugin)
  set(TREFOIL_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/emulated)
  trefoil_add_bare_module(${plugin} hip emulated)
  target_sources(${target} PRIVATE ${plugin_KERNELS})
  target_compile_definitions(${target} PRIVATE __HIPCC__)
  target_compile_options(${target} PRIVATE -O1 -fno-strict-aliasing -Wno-psabi -includehip/hip_runtime.h)
  target_link_libraries(${target} PRIVATE emulated_hip)
endfunction()
