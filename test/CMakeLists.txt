set(INLAY_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python
    CACHE FILEPATH "A Python with the packages of test/requirements.txt")

# Tests use the same short names for different things.
set(CMAKE_UNITY_BUILD OFF)

if(CMAKE_CROSSCOMPILING)
  set(INLAY_GTEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, for a cross build")
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  add_subdirectory(${INLAY_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
  target_compile_options(gtest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED)
endif()

# What a port of the runtime must pass.
add_custom_target(InlayRuntimeTests)

# inlay_add_unit_test(NAME SOURCE... LINK library...) builds inlay-test-NAME, which needs no LLVM.
function(inlay_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_executable(inlay-test-${name} ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(inlay-test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_compile_options(inlay-test-${name} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-else>)
  target_link_libraries(inlay-test-${name} PRIVATE ${ARG_LINK} GTest::gtest_main)
  add_test(NAME ${name} COMMAND inlay-test-${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(Frozen)
add_subdirectory(Runtime)
add_subdirectory(Support)
# The rest tests code that is the same on every system.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
add_subdirectory(Benchmark)
add_subdirectory(Format)
add_subdirectory(Fuzz)
add_subdirectory(Sources)
add_subdirectory(TensorIO)

if(INLAY_BUILD_COMPILER)
  # inlay_add_compiler_test(NAME SOURCE... LINK library...) is the same with MLIR.
  function(inlay_add_compiler_test name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
    add_executable(inlay-test-${name} ${ARG_UNPARSED_ARGUMENTS})
    inlay_use_mlir(inlay-test-${name})
    target_link_libraries(inlay-test-${name} PRIVATE ${ARG_LINK} GTest::gtest_main)
    add_test(NAME ${name} COMMAND inlay-test-${name})
  endfunction()

  add_subdirectory(Dialect)
  find_program(INLAY_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND ${INLAY_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
  add_subdirectory(Updates)
  add_subdirectory(Backend)
  add_subdirectory(Math)
endif()

add_subdirectory(Model)
