inlay_add_unit_test(support BuildFilesTest.cpp FileTest.cpp LINK InlaySupport)
