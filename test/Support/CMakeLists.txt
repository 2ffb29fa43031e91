inlay_add_unit_test(support BuildFilesTest.cpp FileTest.cpp LINK InlaySupport)
add_library(inlay-test-small-disk MODULE SmallDisk.c)
