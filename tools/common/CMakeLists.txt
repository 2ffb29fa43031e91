add_library(InlayTool INTERFACE)
target_include_directories(InlayTool INTERFACE .)
target_link_libraries(InlayTool INTERFACE InlaySupport)
target_compile_definitions(InlayTool INTERFACE INLAY_VERSION="${PROJECT_VERSION}")
# Parsing and printing take no time to run, and much to optimize.
target_compile_options(InlayTool INTERFACE $<$<CONFIG:Release>:-O1>)
