inlay_add_schema(InlayFormatSchema Format Metadata)

# The reader's objects also go into libinlay.
add_library(InlayFormatObjects OBJECT Checksum.cpp ChooseCode.cpp Container.cpp Cpu.cpp Expression.cpp Quantization.cpp
                                      Reader.cpp Values.cpp VerifyFlatBuffer.cpp VerifyMetadata.cpp VerifyUpdates.cpp)
inlay_use_only_libc(InlayFormatObjects)
# These run once for a file, on its metadata alone.
set_source_files_properties(ChooseCode.cpp VerifyFlatBuffer.cpp VerifyMetadata.cpp VerifyUpdates.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
add_dependencies(InlayFormatObjects InlayFormatSchema)

add_library(InlayFormat STATIC $<TARGET_OBJECTS:InlayFormatObjects> Authoring.cpp EncodeMetadata.cpp
                               UpdateChunks.cpp Writer.cpp)
target_link_libraries(InlayFormat PUBLIC InlaySupport)
add_dependencies(InlayFormat InlayFormatSchema)
