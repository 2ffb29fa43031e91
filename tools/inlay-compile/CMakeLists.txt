# The compiler's fuzzer takes the same flags.
inlay_add_compiler_library(InlayCompileFlags Flags.cpp LINK InlayCompiler InlayTool)
target_include_directories(InlayCompileFlags INTERFACE .)

# The wheel's inlay-compile is linked from the same code.
add_library(InlayCompileMain OBJECT Report.cpp main.cpp)
inlay_use_mlir(InlayCompileMain)
target_link_libraries(InlayCompileMain PUBLIC InlayCompileFlags)

add_executable(inlay-compile)
target_link_libraries(inlay-compile PRIVATE InlayCompileMain)
