add_executable(inlay-run main.cpp Inputs.cpp IntegerLoops.cpp Limits.cpp Profile.cpp Report.cpp
               Run.cpp Sizes.cpp State.cpp)
target_link_libraries(inlay-run PRIVATE InlayFormat InlayTool InlayTensorIO InlayTrust inlay_static)
# These loops are the measure of the machine, whatever the type of the build.
set_source_files_properties(IntegerLoops.cpp Limits.cpp PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast")
