# For C++ that goes into libinlay, which exports the C API alone and needs only the C library.
function(inlay_use_only_libc target)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -ffunction-sections)
  # For Windows, GCC would then store arrays of zeros in the file.
  if(NOT WIN32)
    target_compile_options(${target} PRIVATE -fdata-sections)
  endif()
  # One object without landing pads would take their protection from a whole program.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" OR CMAKE_LIBRARY_ARCHITECTURE MATCHES "^aarch64")
    target_compile_options(${target} PRIVATE -mbranch-protection=standard)
  elseif(WIN32)
    # Generated code calls back in the System V convention, which would allow a red zone.
    target_compile_options(${target} PRIVATE -mno-red-zone)
  else()
    target_compile_options(${target} PRIVATE -fcf-protection=full)
  endif()
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Makes the header inlay/`library`/`name`_generated.h from the FlatBuffers schema `name`.fbs.
function(inlay_add_schema target library name)
  set(folder ${PROJECT_BINARY_DIR}/include/inlay/${library})
  add_custom_command(
    OUTPUT ${folder}/${name}_generated.h
    COMMAND ${INLAY_FLATC} --cpp --scoped-enums --no-warnings ${ARGN} -o ${folder}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs
    DEPENDS ${name}.fbs
    VERBATIM)
  add_custom_target(${target} DEPENDS ${folder}/${name}_generated.h)
endfunction()

# These need no LLVM.
add_subdirectory(Runtime/Platform)
add_subdirectory(Support)
add_subdirectory(Format)
add_subdirectory(Runtime)
add_subdirectory(Trust)
if(INLAY_BUILD_TOOLS)
  add_subdirectory(Model)
  add_subdirectory(Sources)
  add_subdirectory(TensorIO)
else()
  set_target_properties(InlayPlatform InlaySupport InlayFormat PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(INLAY_BUILD_COMPILER)
  add_subdirectory(Backend)
  add_subdirectory(Codegen)
  add_subdirectory(Compiler)
  add_subdirectory(Dialect/Inlay)
  add_subdirectory(Dialect/Kernel)
  add_subdirectory(Emit)
  add_subdirectory(Import)
  add_subdirectory(Math)
  add_subdirectory(Target)
  add_subdirectory(Transforms)
  add_subdirectory(Updates)
endif()
