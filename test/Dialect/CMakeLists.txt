inlay_add_compiler_test(dim DimTest.cpp LINK InlayDialect)
