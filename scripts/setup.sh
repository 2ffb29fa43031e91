# shellcheck shell=bash
# The set-up that the scripts in this folder share. Each step does nothing when it is already done.

set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$root/build
venv=$root/.venv
wheel_venv=$root/.venv-wheels
package_venv=$root/.venv-package
python_flags=(-DINLAY_BUILD_PYTHON=OFF)

# LLVM's CMake files name a program of clang-tools-22.
build_packages=(
  binutils ccache clang-22 clang-tools-22 cmake flatbuffers-compiler libclang-rt-22-dev
  libcli11-dev libflatbuffers-dev libgmock-dev libgtest-dev liblld-22-dev libmlir-22-dev
  libprotozero-dev libsodium-dev libxxhash-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools
  mlir-22-tools ninja-build nlohmann-json3-dev python3-venv zlib1g-dev
)
packaging_packages=(dpkg-dev file libpolly-22-dev python3-dev)
# For the tests that build against an installed Inlay, emulate other CPUs, or sign files.
consumer_packages=(g++ g++-aarch64-linux-gnu git make meson minisign pkgconf qemu-user)
windows_packages=(g++-mingw-w64-x86-64-posix libz-mingw-w64-dev)
# For the tests of the ports.
port_packages=("${windows_packages[@]}" googletest musl wine wine64)

say() { echo "== $*" >&2; }
fail() { echo "error: $*" >&2; exit 1; }

install_packages() {
  local package missing=() as_root=()
  command -v dpkg-query > /dev/null ||
    fail "this script needs Debian 12; docs/getting-started.md shows how to build by hand"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo > /dev/null || fail "run as root, or install these packages: ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qy --no-install-recommends "${missing[@]}"
}

# make_environment FOLDER REQUIREMENTS... keeps a virtual environment in step with the pins. The
# stamp names the folder, since an environment stops working when it is moved.
make_environment() {
  local folder=$1 file stamp arguments=()
  shift
  stamp=$(echo "$folder" && cat "$@")
  [[ -x $folder/bin/python && $(cat "$folder/pins" 2> /dev/null) == "$stamp" ]] && return 0
  say "Installing Python packages into $folder"
  for file; do arguments+=(-r "$file"); done
  /usr/bin/python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install -q --no-compile "${arguments[@]}"
  echo "$stamp" > "$folder/pins"
}

make_test_environment() { make_environment "$venv" "$root"/test/requirements{,-checks}.txt; }

# The wheels are tested where PyTorch and Dask are, which no other test needs.
make_package_environment() {
  make_environment "$package_venv" "$root"/test/{requirements{,-checks},Python/requirements}.txt
}

# One job for each core, as far as each can have 1.5 GB: a file that includes MLIR needs that.
job_count() {
  local jobs limit memory
  jobs=$(nproc)
  memory=$(($(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo) / 1024))
  limit=$(cat /sys/fs/cgroup/memory.max 2> /dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit >> 20 < memory)); then memory=$((limit >> 20)); fi
  if ((memory / 1500 < jobs)); then jobs=$((memory / 1500)); fi
  echo $((jobs > 0 ? jobs : 1))
}

# build_targets [TARGET...] builds everything when no target is named.
build_targets() {
  # Without these, ccache passes over every file that uses the precompiled header.
  local sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime
  local launcher="env;CCACHE_SLOPPINESS=$sloppiness;ccache"
  install_packages "${build_packages[@]}"
  say "Building in $build"
  cmake -S "$root" --preset default --log-level=WARNING "${python_flags[@]}" \
    -DCMAKE_{C,CXX}_COMPILER_LAUNCHER="$launcher" > /dev/null
  ninja -C "$build" -j "$(job_count)" "$@" >&2
}

# Makes later builds include the native parts of the Python package.
enable_python() {
  install_packages "${build_packages[@]}" "${packaging_packages[@]}"
  make_environment "$wheel_venv" "$root/python/requirements.txt"
  python_flags=(-DINLAY_BUILD_PYTHON=ON -DPython_EXECUTABLE="$wheel_venv/bin/python")
}

# build_wheel runtime|compiler FOLDER wraps what is built. auditwheel refuses a wheel that needs
# more of the system than Debian 12's C library, and tags it with what it does need.
build_wheel() (
  staging=$(mktemp -d)
  trap 'rm -rf "$staging"' EXIT
  PATH=$wheel_venv/bin:$PATH
  python -m pip wheel -q --no-deps --no-build-isolation "$root/python/$1" -w "$staging" \
    --config-settings=cmake.define.INLAY_BUILT="$build"
  rm -f "$2/inlay_$1"-*.whl
  auditwheel repair --plat "manylinux_2_36_$(uname -m)" -w "$2" "$staging"/*.whl 2> "$staging/log" ||
    fail "$(cat "$staging/log")"
)

# build_wheels FOLDER
build_wheels() {
  enable_python
  build_targets InlayPython
  say "Making the wheels"
  mkdir -p "$1"
  build_wheel runtime "$1"
  build_wheel compiler "$1"
}

# build_preset NAME [FLAG...] configures and builds a preset other than the default.
build_preset() {
  cmake --preset "$1" --log-level=WARNING -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache "${@:2}" > /dev/null
  cmake --build --preset "$1" -j "$(job_count)" >&2
}

# Zig has a cache of its own.
build_musl() {
  make_environment "$root/.venv-musl" "$root/test/requirements-musl.txt"
  build_preset musl -DCMAKE_{C,CXX}_COMPILER_LAUNCHER= \
    -DINLAY_ZIG="$(echo "$root"/.venv-musl/lib/python3*/site-packages/ziglang/zig)"
}

# Makes the tests' own Windows, and keeps it running until the script ends. Otherwise each test
# would boot it, and then wait for its services to close their output. It asks for no downloads.
start_wine() {
  export WINEPREFIX=$root/build-windows/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
  mkdir -p "$WINEPREFIX"
  trap 'wineserver -k || true' EXIT
  (export LC_ALL=C.UTF-8; wineserver -p || true; wineboot --init) &> "$root/build-windows/wine.log"
}
