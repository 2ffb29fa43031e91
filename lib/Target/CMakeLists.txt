add_library(InlayTarget STATIC Target.cpp)
target_link_libraries(InlayTarget PUBLIC InlayMLIR)
