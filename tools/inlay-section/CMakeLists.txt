add_executable(inlay-section main.cpp)
target_link_libraries(inlay-section PRIVATE InlayTool InlaySources)
