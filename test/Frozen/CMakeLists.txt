# What each release promised, held against today's header and library. See docs/compatibility.md.
function(inlay_add_frozen_program name source standard)
  add_executable(inlay-frozen-${name} ${source})
  set_target_properties(inlay-frozen-${name} PROPERTIES C_STANDARD ${standard} C_EXTENSIONS OFF)
  target_compile_options(inlay-frozen-${name} PRIVATE -pedantic)
  target_compile_definitions(inlay-frozen-${name} PRIVATE ${ARGN})
  target_link_libraries(inlay-frozen-${name} PRIVATE inlay)
endfunction()

inlay_add_frozen_program(client client.c 99 INLAY_HEADER="inlay/inlay.h")
foreach(version v1)
  inlay_add_frozen_program(client-${version} client.c 99 INLAY_HEADER="${version}/inlay.h")
  inlay_add_frozen_program(interface-${version} interface.c 11 INLAY_FACTS="${version}/interface.def")
  add_test(NAME frozen-${version}-interface COMMAND inlay-frozen-interface-${version})
  add_test(NAME frozen-${version}-old-program COMMAND inlay-frozen-client-${version}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${version})
  add_test(NAME frozen-${version}-old-source COMMAND inlay-frozen-client
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${version})
endforeach()

set(check_headers -pedantic -Wall -Wextra -Werror -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                  "-includeinlay/qnn.h" "-includeinlay/abi.h")
add_test(NAME headers-c99 COMMAND ${CMAKE_C_COMPILER} ${check_headers} -std=c99 -xc /dev/null)
add_test(NAME headers-c++11 COMMAND ${CMAKE_CXX_COMPILER} ${check_headers} -std=c++11 -xc++ /dev/null)
