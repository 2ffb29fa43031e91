set(INLAY_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python
    CACHE FILEPATH "A Python with the packages of test/requirements.txt")

if(INLAY_BUILD_COMPILER)
  add_subdirectory(Dialect)
  find_program(INLAY_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND ${INLAY_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
  add_subdirectory(Compiler)
  add_subdirectory(Target)
  add_subdirectory(Math)
endif()

add_subdirectory(ModelReader)
