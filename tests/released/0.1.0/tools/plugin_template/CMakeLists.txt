cmake_minimum_required(VERSION 3.22)
project(my_operator LANGUAGES CXX)

find_package(trefoil REQUIRED)

# Writes one library and its manifest for each backend into the folder `plugins` of the build.
trefoil_add_plugin(my_operator BACKENDS cpu cuda hip KERNELS my_operator.cpp SCHEMAS my_operator.json)

enable_testing()
foreach(command IN ITEMS verify run)
  add_test(NAME ${command}
    COMMAND trefoil::command ${command} ${PROJECT_SOURCE_DIR}/job.json --plugin-path ${TREFOIL_PLUGIN_DIRECTORY})
endforeach()
