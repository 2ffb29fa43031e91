add_library(InlaySupport STATIC MappedFile.cpp OutputFile.cpp)
