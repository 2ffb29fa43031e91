find_program(INLAY_FLATC flatc REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/include/inlay/Format)
add_custom_command(
  OUTPUT ${folder}/Metadata_generated.h
  COMMAND ${INLAY_FLATC} --cpp --scoped-enums --no-warnings -o ${folder}
          ${CMAKE_CURRENT_SOURCE_DIR}/Metadata.fbs
  DEPENDS Metadata.fbs
  VERBATIM)
add_custom_target(InlayFormatSchema DEPENDS ${folder}/Metadata_generated.h)

# The reader's objects also go into libinlay.
add_library(InlayFormatObjects OBJECT Checksum.cpp Container.cpp Cpu.cpp Expression.cpp Reader.cpp
                                      Values.cpp VerifyMetadata.cpp VerifyUpdates.cpp)
inlay_use_only_libc(InlayFormatObjects)
add_dependencies(InlayFormatObjects InlayFormatSchema)

add_library(InlayFormat STATIC $<TARGET_OBJECTS:InlayFormatObjects> Authoring.cpp EncodeMetadata.cpp
                               UpdateChunks.cpp Writer.cpp)
target_link_libraries(InlayFormat PUBLIC InlaySupport)
add_dependencies(InlayFormat InlayFormatSchema)
