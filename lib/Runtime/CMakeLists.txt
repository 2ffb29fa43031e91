add_library(InlayRuntimeObjects OBJECT
  Api.cpp Bindings.cpp Cache.cpp Calibrations.cpp Call.cpp Context.cpp Error.cpp Execution.cpp Export.cpp Graph.cpp
  Guards.cpp Image.cpp Linked.cpp Loop.cpp Memory.cpp MemoryObject.cpp Metadata.cpp Object.cpp OpenSection.cpp Prepare.cpp
  Profile.cpp Region.cpp Request.cpp Rows.cpp Runner.cpp Section.cpp State.cpp StateAccess.cpp Storage.cpp
  ThreadPool.cpp ThreadTrial.cpp Trust.cpp Update.cpp View.cpp)
inlay_use_only_libc(InlayRuntimeObjects)
target_compile_definitions(InlayRuntimeObjects PRIVATE INLAY_VERSION="${PROJECT_VERSION}")
# The time goes to generated code, to checksums and to the division of loops. The rest is kept small.
target_compile_options(InlayRuntimeObjects PRIVATE $<$<CONFIG:Release>:-Os>)
set_source_files_properties(Loop.cpp ThreadPool.cpp View.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# This sanitizer check reads a type signature stored before each function that is called through a
# pointer, and generated code has none.
target_compile_options(InlayRuntimeObjects PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
add_dependencies(InlayRuntimeObjects InlayFormatSchema)

set(objects $<TARGET_OBJECTS:InlayRuntimeObjects> $<TARGET_OBJECTS:InlayFormatObjects>
            $<TARGET_OBJECTS:InlayPlatformObjects>)
add_library(inlay SHARED ${objects})
add_library(inlay_static STATIC ${objects})
foreach(library inlay inlay_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME inlay LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${INLAY_PLATFORM_LIBRARIES})
endforeach()
if(WIN32)
  # The static library has the same objects, so they cannot say what the DLL exports.
  set(header ${PROJECT_SOURCE_DIR}/include/inlay/inlay.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} declarations)
  string(REGEX MATCHALL "\nINLAY_API [^(]+" functions "${declarations}")
  list(TRANSFORM functions REPLACE ".*[ *]" "")
  list(JOIN functions "\n" functions)
  file(CONFIGURE OUTPUT inlay.def CONTENT "LIBRARY inlay.dll\nEXPORTS\n${functions}\n")
  target_sources(inlay PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/inlay.def)
  set_target_properties(inlay PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
  # The toolchain's own DLLs are on no user's machine.
  target_link_options(inlay PRIVATE -static LINKER:--gc-sections)
else()
  # Every release is compatible with older programs, so the soname never changes.
  set_target_properties(inlay PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(inlay PRIVATE
    LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections -Wl,--as-needed)
endif()
# The names of its internal functions would take a sixth of the file.
target_link_options(inlay PRIVATE $<$<CONFIG:Release>:LINKER:--strip-all>)
