# These need no LLVM.

if(INLAY_BUILD_COMPILER)
  add_subdirectory(Dialect)
  add_subdirectory(Math)
  add_subdirectory(Target)
  add_subdirectory(Transforms)
endif()
