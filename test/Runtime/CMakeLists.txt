# The project's own flags stay out of the image: a sanitizer would add imports to it.
set(image ${CMAKE_CURRENT_BINARY_DIR}/Entries.bin)
# It is the same on every system, so a cross build makes it with a compiler for Linux.
set(compiler ${CMAKE_C_COMPILER})
set(objcopy ${CMAKE_OBJCOPY})
if(CMAKE_CROSSCOMPILING)
  set(compiler ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-gcc)
  set(objcopy ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-objcopy)
endif()
add_custom_command(
  OUTPUT ${image}
  COMMAND ${compiler} -O1 -fPIE -ffreestanding -fno-stack-protector -nostdlib -static
          -I${PROJECT_SOURCE_DIR}/include -Wl,--build-id=none,-T,${CMAKE_CURRENT_SOURCE_DIR}/Entries.ld
          ${CMAKE_CURRENT_SOURCE_DIR}/Entries.c -o Entries.elf
  COMMAND ${objcopy} -O binary -j .text Entries.elf ${image}
  DEPENDS Entries.c Entries.ld ${PROJECT_SOURCE_DIR}/include/inlay/abi.h
  VERBATIM)

add_custom_target(InlayTestEntries DEPENDS ${image})

# inlay_add_runtime_test(NAME SOURCE...)
function(inlay_add_runtime_test name)
  inlay_add_unit_test(${name} ${ARGN} LINK inlay_static InlayFormat)
  target_compile_definitions(inlay-test-${name} PRIVATE INLAY_TEST_IMAGE="${image}")
  add_dependencies(inlay-test-${name} InlayTestEntries)
endfunction()

inlay_add_runtime_test(runtime ApiTest.cpp AuthoringTest.cpp CxxTest.cpp FleetTest.cpp GetSectionTest.cpp GrowthTest.cpp
                       GuardTest.cpp MemoryTest.cpp MemoryUpdateTest.cpp ProfileTest.cpp QuantizationTest.cpp RaceTest.cpp SectionTest.cpp
                       StateTest.cpp ThreadPoolTest.cpp ThreadTrialTest.cpp
                       ${CMAKE_SYSTEM_NAME}SharedFile.cpp ${CMAKE_SYSTEM_NAME}Test.cpp)
add_dependencies(InlayRuntimeTests inlay-test-runtime)
# The others replace or filter Linux's calls, or use its shell and its symbol tables.
if(WIN32)
  return()
endif()

# A program of its own, since the lock of its counts would hide races from ThreadSanitizer.
inlay_add_runtime_test(runtime-resources FaultTest.cpp LinuxSharedFile.cpp Resources.cpp SoakTest.cpp)
# The C library's own calls must not be counted.
target_link_options(inlay-test-runtime-resources PRIVATE ${INLAY_SHARED_LIBC})
foreach(call aligned_alloc free mmap mprotect munmap pthread_create pthread_join)
  target_link_options(inlay-test-runtime-resources PRIVATE LINKER:-wrap,${call})
endforeach()
inlay_add_runtime_test(runtime-tools ToolsTest.cpp)
target_compile_definitions(inlay-test-runtime-tools
                           PRIVATE INLAY_TEST_BIN="$<TARGET_FILE_DIR:inlay-run>")
add_dependencies(inlay-test-runtime-tools inlay-run inlay-inspect inlay-example-execute
                 inlay-example-frames inlay-example-qnn inlay-example-update)

# Every way to load and to prepare, again. Two tests need what is forbidden there.
add_executable(inlay-test-hardened Hardened.c)
add_dependencies(InlayRuntimeTests inlay-test-hardened inlay-test-runtime-resources)
add_test(NAME runtime-hardened
         COMMAND inlay-test-hardened $<TARGET_FILE:inlay-test-runtime>
                 --gtest_filter=Context.*:Authoring.*:InMemory.*:Section.A*:ThreadPool.*-*CountsTheCpus*:*ABinaryIsUsedInPlace*)

add_test(NAME runtime-symbols
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:inlay> -DCONFIG=$<CONFIG>
                 -DHEADER=${PROJECT_SOURCE_DIR}/include/inlay/inlay.h -P
                 ${CMAKE_CURRENT_SOURCE_DIR}/CheckLibrary.cmake)
