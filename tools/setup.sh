# shellcheck shell=bash
# Shared by quickstart, test, sanitize, lint and CI. Source it from the project's root.

# Installs those of the named Debian packages that are missing. Fails if it cannot.
install_packages() {
  local package missing=() as_root=()
  command -v dpkg-query >/dev/null || return 1
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then # On a cluster, to ask sudo in vain is an incident.
    [[ " $(id -nG) " == *" sudo "* ]] || sudo -n -l >/dev/null 2>&1 || return 1
    as_root=(sudo)
  fi
  echo "Installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "apt-get update failed; trying with the package lists that are here"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# A cluster may provide these through modules, so a failed installation is left for CMake to judge.
install_dependencies() {
  local packages=(g++ cmake make ninja-build libboost-dev nlohmann-json3-dev libvalijson-dev libcli11-dev libfmt-dev
    libeigen3-dev librandom123-dev libopenblas-dev zlib1g-dev libhdf5-dev "$@")
  install_packages "${packages[@]}" || \
    echo "No packages were installed. If CMake misses one of these, see docs/clusters.md: ${packages[*]}"
  if ! command -v mpicxx >/dev/null || ! echo '#include <mpi.h>' | mpicxx -E -x c++ - >/dev/null 2>&1; then
    install_packages libopenmpi-dev openmpi-bin || echo "Could not install Open MPI; building without it."
  fi
}

install_linters() {
  install_dependencies doctest-dev libboost-context-dev python3-dev python3-venv clang clang-format libomp-dev shellcheck
  # From version 22 on, clang-tidy skips system headers, and takes a third of the time.
  install_packages clang-tidy-22 || install_packages clang-tidy || true
}

cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# Configures build/. The arguments go to CMake.
configure() {
  local generator=()
  [[ -f build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  cmake -S . -B build "${generator[@]}" "$@"
}

# Builds the named targets in build/.
build() {
  cmake --build build --parallel "$cores" --target "$@"
}

# Runs a command, and adds its time to those that print_times lists.
step_times=()
step() {
  local name=$1 start=$SECONDS
  shift
  echo "== $name"
  "$@"
  step_times+=("$(printf '%6d s  %s' $((SECONDS - start)) "$name")")
  echo "== $name took $((SECONDS - start)) s"
}

print_times() {
  printf '%s\n' "Times of $0:" "${step_times[@]}"
  printf '%6d s  in all\n' "$SECONDS"
}

# A new build folder takes its launchers from these. With a base, checkouts in other places share their objects.
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
  export CMAKE_CUDA_COMPILER_LAUNCHER=${CMAKE_CUDA_COMPILER_LAUNCHER-ccache}
  [[ -n $(ccache --get-config base_dir) ]] || export CCACHE_BASEDIR=$PWD
fi
