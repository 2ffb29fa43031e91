add_executable(inlay-example-execute execute.c)
target_link_libraries(inlay-example-execute PRIVATE inlay_static)
