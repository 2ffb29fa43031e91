add_executable(inlay-inspect main.cpp Inspect.cpp)
target_link_libraries(inlay-inspect PRIVATE InlayTool InlayFormat)
