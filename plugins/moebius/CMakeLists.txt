# This folder also builds by itself, against an installation: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
if(NOT COMMAND trefoil_add_plugin)
  cmake_minimum_required(VERSION 3.22)
  project(moebius LANGUAGES CXX)
  find_package(trefoil REQUIRED)
  find_package(Eigen3 3.4 REQUIRED NO_MODULE)
endif()

trefoil_add_plugin(moebius BACKENDS cpu cuda hip
  SOURCES mixings.cpp moebius.cpp
  KERNELS force_kernel.cpp kernels.cpp
  SCHEMAS ../../schemas/nodes/moebius.json
  LIBRARIES Eigen3::Eigen)
