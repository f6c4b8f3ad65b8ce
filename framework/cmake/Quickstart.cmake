# The target `quickstart`: what docs/examples/pion.json needs on this machine's processor, and no more.
set(processor "")
if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo processor REGEX "^flags" LIMIT_COUNT 1)
  string(REPLACE " " ";" processor "${processor}")
endif()

# As `--backend cpu` chooses: the widest build whose instructions the processor has.
list(GET TREFOIL_CPU_VARIANTS 0 best)
foreach(variant IN ITEMS portable avx2 avx512)
  set(lacking ${trefoil_features_${variant}})
  list(REMOVE_ITEM lacking "" ${processor})
  if(variant IN_LIST TREFOIL_CPU_VARIANTS AND NOT lacking)
    set(best ${variant})
  endif()
endforeach()

add_custom_target(quickstart)
add_dependencies(quickstart trefoil_command plugin-io plugin-krylov plugin-measure
  plugin-cpu-${best} plugin-gauge_kernels-cpu-${best} plugin-twisted_clover-cpu-${best})
if(TREFOIL_HAS_MPI)
  add_dependencies(quickstart plugin-mpi)  # The command loads it within a batch job.
endif()
