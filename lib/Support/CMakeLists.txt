add_library(InlaySupport STATIC Depfile.cpp MappedFile.cpp OutputFile.cpp ResponseFile.cpp)
