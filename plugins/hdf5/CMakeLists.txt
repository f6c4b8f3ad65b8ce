enable_language(C)  # FindHDF5 needs it.
find_package(HDF5 1.10.7 COMPONENTS C HL)
if(HDF5_FOUND)
  trefoil_add_plugin(hdf5 SOURCES objects.cpp reports.cpp SERVICES hdf5_reports LIBRARIES hdf5::hdf5 hdf5::hdf5_hl)
else()
  message(STATUS "Without libhdf5, campaigns write their results only as JSON")
endif()
