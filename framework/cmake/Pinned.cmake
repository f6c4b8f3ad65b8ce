# Two header libraries that few systems package. One that is not found is cloned into the build folder, at a fixed commit.
include(FetchContent)

# Sets `variable` to the include folder that holds `header`.
function(trefoil_find_or_fetch variable header repository commit)
  find_path(${variable} ${header})
  if(${variable})
    return()
  endif()
  get_filename_component(name ${repository} NAME)
  message(STATUS "Trefoil: fetching ${repository}; to use a copy instead, set ${variable} to its include folder")
  # That folder has no CMakeLists.txt, so nothing of the library is built.
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${commit} GIT_SUBMODULES "" SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(${name})
  set(${variable} ${${name}_SOURCE_DIR}/include CACHE PATH "Fetched" FORCE)
endfunction()

trefoil_find_or_fetch(TREFOIL_VALIJSON_INCLUDE valijson/validator.hpp
  https://github.com/tristanpenman/valijson 4edda758546436462da479bb8c8514f8a95c35ad)  # 1.0.6
trefoil_find_or_fetch(TREFOIL_RANDOM123_INCLUDE Random123/philox.h
  https://github.com/DEShawResearch/random123 726a093cd9a73f3ec3c8d7a70ff10ed8efec8d13)  # 1.14.0

cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${TREFOIL_RANDOM123_INCLUDE} fetched)
if(fetched)  # Trefoil's headers need it.
  install(DIRECTORY ${TREFOIL_RANDOM123_INCLUDE}/Random123 TYPE INCLUDE COMPONENT core)
endif()
