target_sources(InlayImport PRIVATE
  BlockQuantized.cpp
  DynamicQuantized.cpp
  FusedLayers.cpp
  FusedNorms.cpp
  GroupQueryAttention.cpp
  MultiHeadAttention.cpp
  Rotary.cpp)
