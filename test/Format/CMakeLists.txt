inlay_add_unit_test(format FormatTest.cpp LINK InlayFormat)
