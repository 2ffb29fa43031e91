# These need no LLVM.

if(INLAY_BUILD_COMPILER)
  if(TARGET InlayCompiler)
    add_subdirectory(inlay-compile)
  endif()
  add_subdirectory(inlay-opt)
endif()
