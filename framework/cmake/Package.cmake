# `cmake --install` and CPack. Every path within an installation is relative, so it can be moved.
#
# The components cuda, hip, mpi and hdf5 hold only plugins, which are found by being there.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/trefoil)
set(generated ${PROJECT_BINARY_DIR}/package)

file(RELATIVE_PATH libraries_from_command /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(trefoil_command PROPERTIES EXPORT_NAME command INSTALL_RPATH $ORIGIN/${libraries_from_command})
# A C program of release 0.1 asks for libtrefoil.so, so that link is needed at run time too.
install(TARGETS trefoil trefoil_slater_c trefoil_command EXPORT trefoil RUNTIME COMPONENT core LIBRARY COMPONENT core)
install(EXPORT trefoil NAMESPACE trefoil:: FILE trefoilTargets.cmake DESTINATION ${package_folder} COMPONENT core)
file(GLOB public_headers LIST_DIRECTORIES true framework/include/trefoil plugins/*/include/trefoil
  ${trefoil_forwarding_folder}/trefoil)
install(DIRECTORY ${public_headers} TYPE INCLUDE COMPONENT core)
install(FILES framework/include/trefoil.h plugins/slater/include/trefoil_slater.h TYPE INCLUDE COMPONENT core)
install(DIRECTORY docs/ TYPE DOC COMPONENT core)
install(FILES CHANGELOG.md TYPE DOC COMPONENT core)

set(CPACK_COMPONENTS_ALL core quda)
get_property(plugins GLOBAL PROPERTY trefoil_plugins)
foreach(plugin IN LISTS plugins)
  get_target_property(name ${plugin} OUTPUT_NAME)
  set(component core)
  if(name MATCHES "(^|-)(cuda|hip|mpi|hdf5)$")
    set(component ${CMAKE_MATCH_2})
  endif()
  list(APPEND CPACK_COMPONENTS_ALL ${component})
  set_target_properties(${plugin} PROPERTIES INSTALL_RPATH $ORIGIN/.. INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${plugin} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/trefoil COMPONENT ${component})
  install(FILES ${TREFOIL_PLUGIN_DIRECTORY}/${name}.plugin.json
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/trefoil COMPONENT ${component})
endforeach()
list(REMOVE_DUPLICATES CPACK_COMPONENTS_ALL)

list(TRANSFORM trefoil_headers REPLACE "^.*/include/" "" OUTPUT_VARIABLE installed_headers)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/trefoilConfig.cmake.in ${generated}/trefoilConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${generated}/trefoilConfigVersion.cmake COMPATIBILITY SameMajorVersion)
set(kit AddPlugin.cmake Fingerprint.cmake Toolchains.cmake fingerprint.hpp.in plugin.map plugin_entry.cpp)
list(TRANSFORM kit PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
install(FILES ${kit} ${generated}/trefoilConfig.cmake ${generated}/trefoilConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT core)

file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(${CMAKE_CURRENT_LIST_DIR}/trefoil.pc.in ${generated}/trefoil.pc @ONLY)
install(FILES ${generated}/trefoil.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT core)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME trefoil-${PROJECT_VERSION})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
