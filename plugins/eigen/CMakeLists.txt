trefoil_add_plugin(eigen
  SOURCES chebyshev.cpp deflated.cpp dense.cpp eigensolvers.cpp eigenvalues.cpp krylov_space.cpp search.cpp
  SCHEMAS ${nodes}/lanczos.json ${nodes}/arnoldi.json ${nodes}/deflated.json ${nodes}/eigenvalues.json
  LIBRARIES Eigen3::Eigen)

# Eigen's decompositions are slow to compile, and seldom change.
set_source_files_properties(dense.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(plugin-eigen-host PRIVATE ${TREFOIL_LIGHT_OPTIMISATION})
