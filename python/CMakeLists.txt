# The project that scikit-build-core builds: it says what goes into each wheel.
cmake_minimum_required(VERSION 3.25)
project(InlayWheel LANGUAGES NONE)

set(INLAY_WHEEL "" CACHE STRING "What the wheel holds: runtime, compiler, or a list of both")
set(INLAY_BUILT "" CACHE PATH "A finished build of the target InlayPython, to take the files from")

if(INLAY_BUILT)
  set(built ${INLAY_BUILT})
else()
  enable_language(C CXX)
  set(built ${PROJECT_BINARY_DIR}/inlay)
  set(INLAY_BUILD_PYTHON ON CACHE BOOL "")
  set(INLAY_BUILD_TOOLS ON CACHE BOOL "")
  if(compiler IN_LIST INLAY_WHEEL)
    set(INLAY_BUILD_COMPILER ON)
  endif()
  add_subdirectory(.. ${built} EXCLUDE_FROM_ALL)
  add_custom_target(InlayWheel ALL)
  add_dependencies(InlayWheel InlayPython)
endif()

set(notices libcli11-dev libflatbuffers-dev libprotozero-dev libsodium-dev libxxhash-dev
            nlohmann-json3-dev)

if(runtime IN_LIST INLAY_WHEEL)
  install(DIRECTORY inlay DESTINATION . FILES_MATCHING PATTERN *.py PATTERN *.pyi PATTERN py.typed
          PATTERN _compiler EXCLUDE PATTERN __pycache__ EXCLUDE)
  install(FILES ${built}/python/_native.${SKBUILD_SOABI}.so DESTINATION inlay)
  install(PROGRAMS ${built}/bin/inlay-inspect ${built}/bin/inlay-run ${built}/bin/inlay-section
          DESTINATION ${SKBUILD_SCRIPTS_DIR})
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m
print(*(file.locate() for file in m.files('nanobind') if file.match('licenses/LICENSE')), end='')"
    OUTPUT_VARIABLE nanobindLicence COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${nanobindLicence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          RENAME copyright.nanobind)
endif()
if(compiler IN_LIST INLAY_WHEEL)
  install(DIRECTORY inlay/_compiler DESTINATION inlay FILES_MATCHING PATTERN *.py
          PATTERN __pycache__ EXCLUDE)
  install(PROGRAMS ${built}/python/inlay-compile DESTINATION inlay/_compiler)
  list(APPEND notices llvm-22-dev libpolly-22-dev libzstd-dev)
endif()

# Inlay's licence, and the notices of the Debian packages whose code is compiled in.
install(FILES ../LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
foreach(package ${notices})
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME copyright.${package}
          OPTIONAL)
endforeach()
