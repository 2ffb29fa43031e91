find_package(GTest REQUIRED)

add_executable(BakeTest BakeTest.cpp)
inlay_use_mlir(BakeTest)
target_link_libraries(BakeTest PRIVATE InlayBake GTest::gtest_main)
set_target_properties(BakeTest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME Bake COMMAND BakeTest)
