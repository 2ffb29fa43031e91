# One folder for each system. docs/porting.md says what another must supply.
if(WIN32)
  set(system Windows)
  set(libraries synchronization)
else()
  find_package(Threads REQUIRED GLOBAL)
  set(system Linux)
  set(libraries Threads::Threads)
endif()
set(INLAY_PLATFORM_LIBRARIES ${libraries} PARENT_SCOPE)

# These also go into libinlay.
add_library(InlayPlatformObjects OBJECT FloatMode.cpp ${system}/Code.cpp ${system}/Cpu.cpp ${system}/Files.cpp
            ${system}/Memory.cpp ${system}/SharedMapping.cpp ${system}/Threads.cpp)
inlay_use_only_libc(InlayPlatformObjects)
target_compile_options(InlayPlatformObjects PRIVATE $<$<CONFIG:Release>:-Os>)

add_library(InlayPlatform STATIC $<TARGET_OBJECTS:InlayPlatformObjects> TemporaryName.cpp
            ${system}/NewFile.cpp ${system}/Tools.cpp)
target_link_libraries(InlayPlatform PRIVATE ${libraries})
