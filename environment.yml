# What tools/quickstart needs, for a machine without root. docs/clusters.md says how to use it.
name: trefoil
channels:
  - conda-forge
dependencies:
  - cli11=2.5
  - cmake=3.31
  - eigen=3.4
  - fmt=11.2
  - git
  - gxx=12
  - libboost-headers=1.86
  - ninja
  - nlohmann_json=3.11
  - zlib
  # For tools/test only:
  - doctest
  - libboost-devel=1.86
  - openblas
  - python>=3.10
