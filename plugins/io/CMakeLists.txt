find_package(ZLIB REQUIRED)

set(types gauge_file save_gauge file_info propagator file_source save_eigenvectors eigenvector_file)
list(TRANSFORM types REPLACE "(.+)" "${nodes}/\\1.json" OUTPUT_VARIABLE schemas)

trefoil_add_plugin(io
  SOURCES
    # Any file
    checksum.cpp encoding.cpp input_file.cpp output_file.cpp site_array.cpp lime.cpp lime_writer.cpp xml.cpp
    field_type.cpp
    # Formats
    ildg.cpp nersc.cpp milc.cpp openqcd.cpp fermion_file.cpp fermion_writer.cpp propagator_convention.cpp
    eigenvectors.cpp archives.cpp
    # Gauge fields
    gauge_header.cpp gauge_reader.cpp gauge_report.cpp link_survey.cpp plaquette_sample.cpp read_links.cpp
    provenance.cpp copies.cpp link_trace.cpp
    # Nodes
    gauge_file.cpp save_gauge.cpp file_info.cpp propagator.cpp file_source.cpp
    save_eigenvectors.cpp eigenvector_file.cpp
  SCHEMAS ${schemas}
  SERVICES archives
  LIBRARIES ZLIB::ZLIB)
set_target_properties(plugin-io-host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Every byte of a file passes through their loops, which -O2 neither unrolls nor vectorises.
set_source_files_properties(checksum.cpp encoding.cpp link_survey.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
