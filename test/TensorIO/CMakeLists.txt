inlay_add_unit_test(tensorio TensorIOTest.cpp LINK InlayTensorIO)
