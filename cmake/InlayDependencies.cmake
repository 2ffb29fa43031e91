# Finds what the chosen parts of Inlay are built from, and names all that is missing at once.

set(missing "")
macro(inlay_require found what package)
  if(NOT ${found})
    string(APPEND missing "  ${what} (Debian: ${package})\n")
  endif()
endmacro()

# Only headers are used, which serve any architecture, so the host's may stand in for a sysroot's.
macro(inlay_require_headers variable header what package)
  find_path(${variable} ${header} CMAKE_FIND_ROOT_PATH_BOTH)
  inlay_require(${variable} "the headers of ${what}" ${package})
  if(${variable})
    # After the toolchain's own folders, or the host's C library would hide the target's.
    if(CMAKE_CROSSCOMPILING)
      add_compile_options("-idirafter${${variable}}")
    else()
      include_directories(SYSTEM ${${variable}})
    endif()
  endif()
endmacro()

find_program(INLAY_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
inlay_require(INLAY_FLATC "flatc, the compiler of FlatBuffers" flatbuffers-compiler)
inlay_require_headers(INLAY_FLATBUFFERS flatbuffers/flatbuffers.h FlatBuffers libflatbuffers-dev)
inlay_require_headers(INLAY_XXHASH xxhash.h xxHash libxxhash-dev)

# Linked statically, so that neither the tools nor the wheels need it installed.
find_library(INLAY_SODIUM libsodium.a)
if(INLAY_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  inlay_require(INLAY_SODIUM "libsodium, for signatures" libsodium-dev)
elseif(NOT INLAY_SODIUM)
  message(STATUS "The target has no libsodium, so there is no Inlay::trust to verify signatures")
endif()

if(INLAY_BUILD_TOOLS)
  inlay_require_headers(INLAY_PROTOZERO protozero/pbf_reader.hpp protozero libprotozero-dev)
  find_package(CLI11 QUIET)
  inlay_require(CLI11_FOUND "CLI11, for the tools" libcli11-dev)
  find_package(nlohmann_json QUIET)
  inlay_require(nlohmann_json_FOUND "nlohmann/json, for the tools" nlohmann-json3-dev)
  find_package(ZLIB QUIET)
  if(INLAY_BUILD_COMPILER OR NOT CMAKE_CROSSCOMPILING)
    inlay_require(ZLIB_FOUND "zlib, for the tools" zlib1g-dev)
  elseif(NOT ZLIB_FOUND)
    message(STATUS "The target has no zlib, so its inlay-section will refuse .npz files")
  endif()
endif()

if(INLAY_BUILD_COMPILER)
  find_package(LLVM 22.1 QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/llvm)
  if(LLVM_FOUND)
    find_package(MLIR QUIET CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/mlir)
  endif()
  inlay_require(MLIR_FOUND "LLVM and MLIR 22.1, unless you set -DINLAY_BUILD_COMPILER=OFF"
                "llvm-22-dev, libmlir-22-dev, mlir-22-tools, liblld-22-dev")
endif()

if(missing)
  message(FATAL_ERROR "Inlay cannot be built without:\n${missing}")
endif()
