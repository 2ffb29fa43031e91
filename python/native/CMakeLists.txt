# The native parts of the Python package. ../CMakeLists.txt puts them into wheels.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(folder ${PROJECT_BINARY_DIR}/python)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS
  Arrays.cpp Contexts.cpp Executions.cpp Files.cpp Interrupt.cpp Module.cpp)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
target_link_libraries(_native PRIVATE InlayModel InlaySources InlayTrust inlay_static)
# Another extension in the process may hold another version of the runtime.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

add_custom_target(InlayPython)
add_dependencies(InlayPython _native inlay-inspect inlay-run inlay-section)

if(INLAY_BUILD_COMPILER)
  # inlay-compile with LLVM inside. The linker takes what it needs from these.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  find_library(INLAY_POLLY Polly HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  find_library(INLAY_POLLY_ISL PollyISL HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  add_executable(inlay-compile-static EXCLUDE_FROM_ALL)
  set_target_properties(inlay-compile-static PROPERTIES
    INLAY_STATIC_LLVM ON OUTPUT_NAME inlay-compile RUNTIME_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(inlay-compile-static PRIVATE InlayCompileMain ${archives} ${INLAY_POLLY}
                                                     ${INLAY_POLLY_ISL})
  # lld searches archives in any order. The cache of binaries tells compilers apart by the build id.
  target_link_options(inlay-compile-static PRIVATE -fuse-ld=lld-22
                      LINKER:--gc-sections,--strip-all,--build-id=sha1)
  add_dependencies(InlayPython inlay-compile-static)
endif()
