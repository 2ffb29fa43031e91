add_executable(inlay-opt main.cpp)
inlay_use_mlir(inlay-opt)
target_link_libraries(inlay-opt PRIVATE InlayRegistration)
target_compile_definitions(inlay-opt PRIVATE INLAY_VERSION="${PROJECT_VERSION}")
