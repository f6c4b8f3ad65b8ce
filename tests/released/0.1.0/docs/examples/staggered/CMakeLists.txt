cmake_minimum_required(VERSION 3.22)
project(staggered LANGUAGES CXX)

find_package(trefoil REQUIRED)

trefoil_add_plugin(staggered BACKENDS cpu cuda hip KERNELS staggered.cpp SCHEMAS staggered.json)
trefoil_add_plugin(extras SOURCES steepest_descent.cpp plaquette_pin.cpp SCHEMAS steepest_descent.json plaquette_pin.json)
