# LLD's own CMake package would also ask for the linker's programs, which we do not need.
find_library(INLAY_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(INLAY_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(INLAY_ZSTD zstd REQUIRED)

inlay_add_compiler_library(InlayBackend
  Backend.cpp
  Image.cpp
  Limits.cpp
  Machine.cpp
  MappedImage.cpp
  LINK InlayMath InlayPlatform InlayTarget ${INLAY_LLD_ELF} ${INLAY_LLD_COMMON} ZLIB::ZLIB ${INLAY_ZSTD})
