# What each release promised, held against today's header and library. See docs/compatibility.md.
function(inlay_add_frozen_program name source standard)
  add_executable(inlay-frozen-${name} ${source})
  set_target_properties(inlay-frozen-${name} PROPERTIES C_STANDARD ${standard} C_EXTENSIONS OFF)
  target_compile_options(inlay-frozen-${name} PRIVATE -pedantic)
  target_compile_definitions(inlay-frozen-${name} PRIVATE ${ARGN})
  target_link_libraries(inlay-frozen-${name} PRIVATE inlay)
  add_dependencies(InlayRuntimeTests inlay-frozen-${name})
endfunction()

function(inlay_add_frozen_test name version program)
  add_test(NAME frozen-${version}-${name} COMMAND inlay-frozen-${program} ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${version})
endfunction()

inlay_add_frozen_program(client client.c 99 INLAY_HEADER="inlay/inlay.h")
set(versions v1 v2)
if(WIN32)
  # Version 1 had no programs for Windows, and its code has a red zone.
  list(REMOVE_ITEM versions v1)
  inlay_add_frozen_test(files v1 client --allow-red-zone)
  inlay_add_frozen_test(refused v1 client)
  set_tests_properties(frozen-v1-refused PROPERTIES PASS_REGULAR_EXPRESSION "unsafe on this system")
endif()
foreach(version ${versions})
  inlay_add_frozen_program(client-${version} client.c 99 INLAY_HEADER="${version}/inlay.h")
  inlay_add_frozen_test(old-program ${version} client-${version})
  inlay_add_frozen_test(old-source ${version} client)
  # The facts are spelled with Linux's types.
  if(NOT WIN32)
    inlay_add_frozen_program(interface-${version} interface.c 11 INLAY_FACTS="${version}/interface.def")
    inlay_add_frozen_test(interface ${version} interface-${version})
  endif()
endforeach()

set(check_headers -pedantic -Wall -Wextra -Werror -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                  "-includeinlay/qnn.h" "-includeinlay/abi.h")
add_test(NAME headers-c99 COMMAND ${CMAKE_C_COMPILER} ${check_headers} -std=c99 -xc /dev/null)
add_test(NAME headers-c++11 COMMAND ${CMAKE_CXX_COMPILER} ${check_headers} -std=c++11 -xc++ /dev/null)
