# For the FlexBuffer that holds a custom TFLite operator's options.
find_library(FLATBUFFERS_LIBRARY libflatbuffers.a REQUIRED)

inlay_add_compiler_library(InlayImport
  MlirFile.cpp
  DataOperands.cpp
  DataSizes.cpp
  EvaluateRegion.cpp
  Evaluator.cpp
  Fitting.cpp
  Formulas.cpp
  Fourier.cpp
  Function.cpp
  Idioms.cpp
  Inputs.cpp
  Limits.cpp
  NodeBase.cpp
  Options.cpp
  Positions.cpp
  Random.cpp
  Recurrence.cpp
  Relations.cpp
  Reshaping.cpp
  Scatter.cpp
  Selection.cpp
  SizeFormula.cpp
  SizedOps.cpp
  Sorting.cpp
  Suppression.cpp
  TransposedConv.cpp
  LINK InlayDialect InlayFormat InlayModel ${FLATBUFFERS_LIBRARY})
add_subdirectory(Onnx)
add_subdirectory(Tflite)
