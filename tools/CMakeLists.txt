# These need no LLVM.
add_subdirectory(common)
add_subdirectory(inlay-inspect)
add_subdirectory(inlay-run)
add_subdirectory(inlay-section)

if(INLAY_BUILD_COMPILER)
  add_subdirectory(inlay-compile)
  add_subdirectory(inlay-opt)
endif()
