cmake_minimum_required(VERSION 3.22)
project(extensions LANGUAGES CXX)

find_package(trefoil REQUIRED)

trefoil_add_plugin(extensions
  SOURCES orthomin.cpp plane_wave_source.cpp solution_norms.cpp
  SCHEMAS orthomin.json plane_wave_source.json solution_norms.json)
trefoil_add_plugin(shifted_links BACKENDS cpu cuda hip KERNELS shifted_links.cpp SCHEMAS shifted_links.json)
