find_package(GTest REQUIRED)

add_executable(MathTests AccuracyTest.cpp ExactTest.cpp Jit.cpp)
inlay_use_mlir(MathTests)
target_link_libraries(MathTests PRIVATE InlayMath GTest::gtest_main)
add_test(NAME MathTests COMMAND MathTests)
