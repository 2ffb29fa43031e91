add_executable(inlay-run main.cpp Inputs.cpp IntegerLoops.cpp Limits.cpp Profile.cpp Report.cpp
               Run.cpp Sizes.cpp State.cpp)
target_link_libraries(inlay-run PRIVATE InlayFormat InlayTool InlayTensorIO InlayTrust inlay_static)
# These loops are the measure of the machine, whatever the type of the build.
set_source_files_properties(IntegerLoops.cpp Limits.cpp PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast")
if(MINGW)
  # On Windows, GCC spills wide vectors with aligned moves, and does not align the stack for them.
  set_property(SOURCE IntegerLoops.cpp Limits.cpp APPEND PROPERTY COMPILE_OPTIONS -Wa,-muse-unaligned-vector-move)
endif()
