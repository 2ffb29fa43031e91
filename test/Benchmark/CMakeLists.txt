add_executable(inlay-bench-sections Sections.cpp)
target_link_libraries(inlay-bench-sections PRIVATE inlay_static)
