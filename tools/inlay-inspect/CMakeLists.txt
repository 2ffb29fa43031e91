add_library(InlayInspect STATIC Inspect.cpp Print.cpp Signature.cpp)
target_include_directories(InlayInspect INTERFACE .)
target_link_libraries(InlayInspect PUBLIC InlayFormat PRIVATE InlayTool InlayTrust)

add_executable(inlay-inspect main.cpp)
target_link_libraries(inlay-inspect PRIVATE InlayTool InlayInspect)
