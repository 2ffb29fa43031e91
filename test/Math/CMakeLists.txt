inlay_add_compiler_test(math AccuracyTest.cpp ExactTest.cpp Jit.cpp LINK InlayMath)
