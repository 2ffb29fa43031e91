inlay_add_compiler_library(InlayTransforms
  ChooseLayout.cpp
  FoldScales.cpp
  FuseMaps.cpp
  MapViews.cpp
  Matching.cpp
  Pipelines.cpp
  Quantization/Integers.cpp
  Quantization/LowerQuantization.cpp
  Raise.cpp
  RaiseAttention.cpp
  RaiseGelu.cpp
  RaiseNorm.cpp
  SinkWeights.cpp
  SplitPrepare.cpp
  WeightOnly.cpp
  LINK InlayDialect)
