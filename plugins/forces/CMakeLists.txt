set(types gauge_action determinant determinant_ratio determinant_power zolotarev rational rational_correction force
  reweighting)
list(TRANSFORM types REPLACE "(.+)" "${nodes}/\\1.json" OUTPUT_VARIABLE schemas)

trefoil_add_plugin(forces
  SOURCES boundary_loops.cpp denominators.cpp determinant.cpp determinant_power.cpp force.cpp gauge_action.cpp
          rational.cpp remez.cpp reweighting.cpp shifted_solver.cpp staggered_determinant.cpp zolotarev.cpp
  SCHEMAS ${schemas}
  LIBRARIES Eigen3::Eigen)
target_include_directories(plugin-forces-host SYSTEM PRIVATE ${TREFOIL_BOOST_INCLUDE})
target_compile_options(plugin-forces-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})

# Boost.Math is slow to compile, and this file seldom changes.
set_source_files_properties(zolotarev.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
