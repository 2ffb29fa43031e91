option(INLAY_FUZZ "Link the fuzzers with libFuzzer; without it they replay files" OFF)

add_library(InlayFuzz STATIC Checks.cpp Chunks.cpp Client.cpp Fuzz.cpp Mutators.cpp)
target_link_libraries(InlayFuzz PUBLIC InlaySources InlayModel inlay_static InlayInspect InlayTrust)
add_library(InlayFuzzEngine OBJECT Engine.cpp)
add_library(InlayFuzzReplay OBJECT Replay.cpp)
if(INLAY_FUZZ)
  target_link_options(InlayFuzzEngine INTERFACE -fsanitize=fuzzer)
  # The fuzzers' own branches are not to guide them, nor to count as coverage.
  target_compile_options(InlayFuzz PUBLIC -fno-sanitize=fuzzer-no-link)
else()
  target_compile_options(InlayFuzz PUBLIC -O0)
endif()

add_custom_target(InlayFuzzers)
foreach(name Adapter Container Npz Onnx Safetensors Section Signature Tensor Tflite)
  string(TOLOWER inlay-fuzz-${name} program)
  add_executable(${program} ${name}Fuzzer.cpp)
  target_link_libraries(${program} PRIVATE InlayFuzz
                        $<IF:$<BOOL:${INLAY_FUZZ}>,InlayFuzzEngine,InlayFuzzReplay>)
  add_dependencies(InlayFuzzers ${program})
endforeach()

if(INLAY_BUILD_COMPILER)
  add_executable(inlay-fuzz-compiler CompilerDriver.cpp)
  inlay_use_mlir(inlay-fuzz-compiler)
  target_link_libraries(inlay-fuzz-compiler PRIVATE InlayCompileFlags)
endif()
