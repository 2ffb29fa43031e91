# For C++ that goes into libinlay, which exports the C API alone and needs only the C library.
function(inlay_use_only_libc target)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -ffunction-sections -fdata-sections)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# These need no LLVM.
add_subdirectory(Support)
add_subdirectory(Format)
add_subdirectory(ModelReader)
add_subdirectory(Runtime)
add_subdirectory(Sources)
add_subdirectory(TensorIO)

if(INLAY_BUILD_COMPILER)
  add_subdirectory(Codegen)
  add_subdirectory(Dialect)
  add_subdirectory(Kernel)
  add_subdirectory(Import)
  add_subdirectory(Math)
  add_subdirectory(Target)
  add_subdirectory(Transforms)
  # Last, since it asks which of the others exist.
  add_subdirectory(Compiler)
endif()
