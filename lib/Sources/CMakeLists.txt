add_library(InlaySources STATIC Adapter.cpp AdapterConfig.cpp AdapterTensors.cpp PythonRegex.cpp
            Arrays.cpp Describe.cpp Files.cpp
            MatchCheckpoint.cpp MatchExport.cpp Matcher.cpp Names.cpp Safetensors.cpp
            Section.cpp Source.cpp DerivedWeights.cpp JoinedWeights.cpp
  Leftovers.cpp)
target_link_libraries(InlaySources PUBLIC InlayTensorIO
                      PRIVATE InlayModel inlay_static)
if(ZLIB_FOUND)
  target_sources(InlaySources PRIVATE Npz.cpp)
  target_link_libraries(InlaySources PRIVATE ZLIB::ZLIB)
else()
  target_sources(InlaySources PRIVATE NpzWithoutZlib.cpp)
endif()
# They parse a little text, which takes no time to run, and much to optimize.
set_source_files_properties(AdapterConfig.cpp Files.cpp Safetensors.cpp Source.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
