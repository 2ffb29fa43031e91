add_library(InlaySupport STATIC Depfile.cpp Folder.cpp Glob.cpp MappedFile.cpp OutputFile.cpp ResponseFile.cpp)
target_link_libraries(InlaySupport PUBLIC InlayPlatform)
