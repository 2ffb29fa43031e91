inlay_add_compiler_library(InlayRegistration Registration.cpp
  LINK InlayCodegen InlayDialect InlayMath InlayTransforms)

inlay_add_compiler_library(InlayBake Bake.cpp TensorBytes.cpp LINK InlayDialect)

inlay_add_compiler_library(InlayCompiler
  CodeGenerator.cpp
  Compiler.cpp
  Diagnostics.cpp
  EmbedHeader.cpp
  EmbedObject.cpp
  Metadata.cpp
  MlirFile.cpp
  Models.cpp
  Outlines.cpp
  Outputs.cpp
  Patterns.cpp
  PrepareBudget.cpp
  PrepareLibrary.cpp
  Recipes.cpp
  Slots.cpp
  TieState.cpp
  UpdatePlan.cpp
  WeightFacts.cpp
  LINK InlayBackend InlayBake InlayCodegen InlayFormat InlayImport InlayRegistration)
target_compile_definitions(InlayCompiler PUBLIC INLAY_VERSION="${PROJECT_VERSION}")
