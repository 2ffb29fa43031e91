add_executable(inlay-run main.cpp Inputs.cpp Report.cpp Run.cpp)
target_link_libraries(inlay-run PRIVATE InlayTool InlayTensorIO inlay_static)
