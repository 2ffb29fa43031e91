inlay_add_unit_test(support FileTest.cpp LINK InlaySupport)
