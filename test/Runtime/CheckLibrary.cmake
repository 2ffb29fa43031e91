# Fails unless LIBRARY exports the functions of HEADER and no more, the header's table has them all,
# the library uses nothing of the C++ library, and a release build has 250 kB at most.
execute_process(COMMAND ${NM} -D --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE exported COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${NM} -D --undefined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE imported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${exported}")

file(READ ${HEADER} header)
string(REGEX MATCHALL "\nINLAY_API [^(]+" declared "${header}")
list(TRANSFORM declared REPLACE ".*[ *]" "")
string(REGEX MATCH "struct InlayApi {[^}]+" table "${header}")
string(REGEX MATCHALL "\\(\\*[A-Za-z]+" members "${table}")
set(tabled inlayGetApi)
foreach(member IN LISTS members)
  string(SUBSTRING ${member} 2 1 first)
  string(SUBSTRING ${member} 3 -1 rest)
  string(TOUPPER ${first} first)
  list(APPEND tabled inlay${first}${rest})
endforeach()

foreach(names declared exported tabled)
  list(SORT ${names})
  if(NOT "${${names}}" STREQUAL "${declared}")
    message(FATAL_ERROR "These should be the same.\ndeclared: ${declared}\n${names}: ${${names}}")
  endif()
endforeach()
if(imported MATCHES "(^|\n)(_Z|_Unwind|__gxx|__cxa_guard)")
  message(FATAL_ERROR "${LIBRARY} should need the C library alone:\n${imported}")
endif()
file(SIZE ${LIBRARY} bytes)
if(CONFIG STREQUAL Release AND bytes GREATER 250000)
  message(FATAL_ERROR "${LIBRARY} has ${bytes} bytes, and should have 250 kB at most")
endif()
