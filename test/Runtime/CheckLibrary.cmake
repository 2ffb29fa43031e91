# Fails unless LIBRARY exports the C API alone, and uses nothing of the C++ library.
execute_process(COMMAND ${NM} -D --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE exported COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${NM} -D --undefined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE imported COMMAND_ERROR_IS_FATAL ANY)
if(NOT exported MATCHES "^(inlay[A-Za-z]+\n)+$")
  message(FATAL_ERROR "${LIBRARY} should export inlay* alone:\n${exported}")
endif()
if(imported MATCHES "(^|\n)(_Z|_Unwind|__gxx|__cxa_guard)")
  message(FATAL_ERROR "${LIBRARY} should need the C library alone:\n${imported}")
endif()
