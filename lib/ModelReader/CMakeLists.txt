find_path(INLAY_PROTOZERO protozero/pbf_reader.hpp REQUIRED)

add_library(InlayModelReader STATIC Dataflow.cpp Digest.cpp OnnxFile.cpp OnnxParser.cpp
                                    OnnxTensors.cpp Outline.cpp SiteNames.cpp)
target_include_directories(InlayModelReader SYSTEM PRIVATE ${INLAY_PROTOZERO})
target_link_libraries(InlayModelReader PUBLIC InlaySupport)
