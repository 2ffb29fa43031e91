add_subdirectory(Tflite)

add_library(InlayModel STATIC
  Copies.cpp
  Digest.cpp
  Extent.cpp
  Onnx/Dataflow.cpp
  Onnx/ExportRecord.cpp
  Onnx/File.cpp
  Onnx/FusedNames.cpp
  Onnx/Manifest.cpp
  Onnx/NodeOrder.cpp
  Onnx/Operators.cpp
  Onnx/Parser.cpp
  Onnx/QuantizedUses.cpp
  Onnx/RestoreBiases.cpp
  Onnx/SiteNames.cpp
  Onnx/Tensors.cpp
  Relatives.cpp
  Tflite/File.cpp
  Tflite/Liveness.cpp
  Tflite/Manifest.cpp
  Tflite/Operators.cpp
  Tflite/Tensors.cpp)
add_dependencies(InlayModel InlayTfliteSchema)
target_link_libraries(InlayModel PUBLIC InlaySupport)
