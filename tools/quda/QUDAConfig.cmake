# Trefoil's library behind QUDA's interface, as the target QUDA::quda. It has no components, and accepts any.
get_filename_component(QUDA_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET QUDA::quda)
  add_library(QUDA::quda SHARED IMPORTED)
  set_target_properties(QUDA::quda PROPERTIES
    IMPORTED_LOCATION "${QUDA_PREFIX}/lib/libquda.so" INTERFACE_INCLUDE_DIRECTORIES "${QUDA_PREFIX}/include")
endif()
if(NOT QUDA_FIND_QUIETLY)
  message(STATUS "QUDA's interface is served by Trefoil, from ${QUDA_PREFIX}")
endif()
