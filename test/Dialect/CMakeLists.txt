find_package(GTest REQUIRED)

add_executable(DimTest DimTest.cpp)
inlay_use_mlir(DimTest)
target_link_libraries(DimTest PRIVATE InlayDialect GTest::gtest_main)
set_target_properties(DimTest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME Dim COMMAND DimTest)
