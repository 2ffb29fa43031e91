inlay_add_compiler_library(InlayEmit CoffObject.cpp ElfObject.cpp Header.cpp Metadata.cpp Object.cpp Signature.cpp
  LINK InlayDialect InlayFormat)
target_compile_definitions(InlayEmit PRIVATE INLAY_VERSION="${PROJECT_VERSION}")
