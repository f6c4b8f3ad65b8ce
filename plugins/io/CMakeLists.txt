find_package(ZLIB REQUIRED)

trefoil_add_plugin(io
  SOURCES checksum.cpp encoding.cpp input_file.cpp lime.cpp site_array.cpp
          gauge_file.cpp gauge_header.cpp ildg.cpp link_survey.cpp read_links.cpp
  SCHEMAS ${nodes}/gauge_file.json
  LIBRARIES ZLIB::ZLIB)
