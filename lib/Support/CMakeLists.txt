add_library(InlaySupport STATIC Depfile.cpp Folder.cpp MappedFile.cpp OutputFile.cpp ResponseFile.cpp)
