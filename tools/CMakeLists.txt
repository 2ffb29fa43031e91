# These need no LLVM.

if(INLAY_BUILD_COMPILER)
  add_subdirectory(inlay-opt)
endif()
