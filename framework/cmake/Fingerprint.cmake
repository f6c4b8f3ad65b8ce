# A plugin and libtrefoil share C++ layouts, so they have to be built from the same headers. The fingerprint says which:
#
#   headers 0123456789ab, nlohmann-json 3.11.2, fmt 9.1.0
#
# This sets `trefoil_fingerprint` from the files in `trefoil_headers`. It also writes fingerprint.hpp into
# `trefoil_fingerprint_folder`, which only the loader and the plugins' entry include.

set(trefoil_hashes "")
foreach(trefoil_header IN LISTS trefoil_headers)
  file(SHA256 ${trefoil_header} trefoil_hash)
  list(APPEND trefoil_hashes ${trefoil_hash})
endforeach()
list(SORT trefoil_hashes)
string(SHA256 trefoil_hash "${trefoil_hashes}")
string(SUBSTRING ${trefoil_hash} 0 12 trefoil_hash)

# From version 11 on, fmt states its version in base.h.
file(GLOB trefoil_fmt_headers ${TREFOIL_FMT_INCLUDE}/fmt/base.h ${TREFOIL_FMT_INCLUDE}/fmt/core.h)
list(GET trefoil_fmt_headers 0 trefoil_fmt_header)
file(STRINGS ${trefoil_fmt_header} trefoil_fmt_number REGEX "^#define FMT_VERSION ")
string(REGEX MATCH "[0-9]+" trefoil_fmt_number "${trefoil_fmt_number}")
string(REGEX REPLACE "^(.+)(..)(..)$" "\\1.\\2.\\3" trefoil_fmt_version "${trefoil_fmt_number}")
string(REGEX REPLACE "\\.0([0-9])" ".\\1" trefoil_fmt_version "${trefoil_fmt_version}")

set(trefoil_fingerprint "headers ${trefoil_hash}, nlohmann-json ${nlohmann_json_VERSION}, fmt ${trefoil_fmt_version}")
set(trefoil_fingerprint_folder ${CMAKE_CURRENT_BINARY_DIR}/trefoil_fingerprint)
configure_file(${CMAKE_CURRENT_LIST_DIR}/fingerprint.hpp.in ${trefoil_fingerprint_folder}/fingerprint.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${trefoil_headers} ${trefoil_fmt_header})
