# Defines how the compiler's libraries and TableGen files are built.

find_program(INLAY_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_custom_target(InlayGenerated)

# inlay_tablegen(SOURCE OUTPUT FLAG...) writes include/inlay/OUTPUT in the build folder.
function(inlay_tablegen source output)
  set(path ${PROJECT_BINARY_DIR}/include/inlay/${output})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${INLAY_MLIR_TBLGEN} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            -I ${PROJECT_SOURCE_DIR}/dialects "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>"
            --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  string(MAKE_C_IDENTIFIER "Generate_${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(InlayGenerated ${target})
endfunction()

# The time of a compile is spent inside LLVM, so -O1 costs nothing there and shortens our build.
add_library(InlayMLIR INTERFACE)
target_include_directories(InlayMLIR SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_compile_options(InlayMLIR INTERFACE $<$<CONFIG:Release>:-O1>
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
# A program with the property INLAY_STATIC_LLVM names the archives of LLVM and MLIR itself.
target_link_libraries(InlayMLIR INTERFACE "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:INLAY_STATIC_LLVM>>>:MLIR;LLVM>")
add_dependencies(InlayMLIR InlayGenerated)

# An archive or tool that is built with the precompiled header of MLIR and the inlay dialect.
function(inlay_use_mlir target)
  target_link_libraries(${target} PUBLIC InlayMLIR)
  target_precompile_headers(${target} REUSE_FROM InlayPrecompiled)
  # An executable would get -fPIE, which does not match the header's -fPIC.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

# inlay_add_compiler_library(NAME SOURCE... [LINK library...])
function(inlay_add_compiler_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  inlay_use_mlir(${name})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(InlayPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(InlayPrecompiled PUBLIC InlayMLIR)
target_precompile_headers(InlayPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/lib/Precompiled.h)
set_target_properties(InlayPrecompiled PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(InlayPrecompiled PRIVATE -fPIC)

# Only scripts/lint builds this plugin, and installs the Clang headers that it needs.
add_library(InlayTidyScope MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/scripts/TidyChecks.cpp
                                                   ${PROJECT_SOURCE_DIR}/scripts/TidyScope.cpp)
target_include_directories(InlayTidyScope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(InlayTidyScope PRIVATE -O0)
