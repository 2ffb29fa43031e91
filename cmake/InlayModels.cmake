# inlay_add_model and inlay_add_section, for a project that finds Inlay or builds it inside itself.
# docs/building.md is their manual.

cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

set(INLAY_TARGET "" CACHE STRING
    "CPU levels to compile models for, such as x86-64-v2,x86-64-v3; if empty, by the toolchain")
set(INLAY_HOST_PREFIX "" CACHE PATH "An installed Inlay whose tools run on the machine that builds")

function(_inlay_check_tool_runs result path)
  execute_process(COMMAND "${path}" --version RESULT_VARIABLE status OUTPUT_QUIET
                  ERROR_VARIABLE why)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
    # A program for another CPU is handed to the shell, which quotes its bytes.
    string(REGEX MATCH "error while loading[^\n]*" why "${why}")
    set_property(GLOBAL APPEND_STRING PROPERTY _INLAY_PASSED_OVER
                 "\n  ${path} does not run on this machine. ${why}")
  endif()
endfunction()

# Gives a target's name or a path. Nothing is cached, so the tools follow a change of Inlay_DIR.
function(_inlay_find_tool result name)
  if(TARGET ${name} AND NOT INLAY_HOST_PREFIX AND NOT CMAKE_CROSSCOMPILING)
    set(${result} ${name} PARENT_SCOPE)
    return()
  endif()
  get_property(beside GLOBAL PROPERTY _INLAY_PACKAGE_TOOLS)
  set(places HINTS ${beside})
  if(INLAY_HOST_PREFIX)
    set(places HINTS "${INLAY_HOST_PREFIX}/bin" NO_DEFAULT_PATH)
  endif()
  set_property(GLOBAL PROPERTY _INLAY_PASSED_OVER "")
  # What a project's CMAKE_PREFIX_PATH names comes after the package's own tools.
  foreach(extent NO_DEFAULT_PATH "")
    find_program(_inlay_tool ${name} ${places} ${extent} VALIDATOR _inlay_check_tool_runs
                 NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
    if(_inlay_tool OR INLAY_HOST_PREFIX)
      break()
    endif()
    set(places "")
  endforeach()
  if(NOT _inlay_tool)
    get_property(passedOver GLOBAL PROPERTY _INLAY_PASSED_OVER)
    message(FATAL_ERROR "No ${name} was found. Install Inlay's compiler on the machine that "
                        "builds, and put it on the PATH or set INLAY_HOST_PREFIX to its prefix "
                        "(now '${INLAY_HOST_PREFIX}').${passedOver}")
  endif()
  set(${result} "${_inlay_tool}" PARENT_SCOPE)
endfunction()

function(_inlay_get_default_target result)
  # The compiler knows best: CMAKE_SYSTEM_PROCESSOR is the host's unless a toolchain file sets it.
  set(names ${CMAKE_C_COMPILER_TARGET} ${CMAKE_CXX_COMPILER_TARGET} ${CMAKE_LIBRARY_ARCHITECTURE}
            ${CMAKE_SYSTEM_PROCESSOR} unknown)
  list(GET names 0 name)
  string(TOLOWER ${name} name)
  if(name MATCHES "^(aarch64|arm64)(-|$)" AND NOT CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(${result} aarch64,aarch64-dotprod PARENT_SCOPE)
  elseif(name MATCHES "^(x86_64|amd64)(-|$)" AND NOT CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(${result} x86-64,x86-64-v3,x86-64-v4 PARENT_SCOPE)
  else()
    message(FATAL_ERROR "Inlay compiles for 64-bit x86 and Arm, and the toolchain is for "
                        "'${name}'. To compile models all the same, set INLAY_TARGET.")
  endif()
endfunction()

# The arguments of add_custom_command that sign a file. It gets the terminal, for a key's password.
function(_inlay_get_signing result file key version)
  find_program(INLAY_MINISIGN minisign NO_CMAKE_FIND_ROOT_PATH)
  if(NOT INLAY_MINISIGN)
    message(FATAL_ERROR "SIGN needs the program minisign (Debian: minisign)")
  endif()
  if(NOT version MATCHES "^[0-9]*$")
    message(FATAL_ERROR "VERSION must be a whole number, and not '${version}'")
  elseif(version STREQUAL "")
    set(version 0)
  endif()
  cmake_path(ABSOLUTE_PATH key NORMALIZE)
  set(${result} COMMAND "${INLAY_MINISIGN}" -S -s "${key}" -t "version:${version}" -m "${file}"
      USES_TERMINAL PARENT_SCOPE)
endfunction()

# A target that makes OUTPUTS with TOOL. The arguments go through a file: no shell sees a glob
# among them, and the file changes only when they do.
function(_inlay_add_step name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "KIND;TOOL;SIGN;VERSION" "OUTPUTS;INPUTS;ARGUMENTS")
  _inlay_find_tool(tool ${ARG_TOOL})
  set(private "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}")
  set(text "# For ${tool}\n")
  if(DEFINED ARG_SIGN)
    string(APPEND text "# Signed by ${ARG_SIGN} as version ${ARG_VERSION}\n")
  endif()
  foreach(word IN LISTS ARG_ARGUMENTS ITEMS --depfile "${private}.d")
    if(word MATCHES "^@(.+)")
      cmake_path(ABSOLUTE_PATH CMAKE_MATCH_1 NORMALIZE OUTPUT_VARIABLE path)
      list(APPEND ARG_INPUTS "${path}")
      set(word "@${path}")
    endif()
    string(REGEX REPLACE "[\\\\\"'# \t]" "\\\\\\0" word "${word}")
    string(APPEND text "${word}\n")
  endforeach()
  file(GENERATE OUTPUT "${private}.rsp" CONTENT "${text}")

  list(GET ARG_OUTPUTS 0 first)
  cmake_path(GET first FILENAME title)
  set(signing "")
  if(DEFINED ARG_SIGN)
    _inlay_get_signing(signing "${first}" "${ARG_SIGN}" "${ARG_VERSION}")
    list(APPEND ARG_OUTPUTS "${first}.minisig")
    cmake_path(ABSOLUTE_PATH ARG_SIGN NORMALIZE)
    list(APPEND ARG_INPUTS "${ARG_SIGN}")
  elseif(DEFINED ARG_VERSION)
    message(FATAL_ERROR "The VERSION of '${name}' is part of a signature, so it needs SIGN")
  endif()
  add_custom_command(
    OUTPUT ${ARG_OUTPUTS}
    # A failure must leave nothing old behind. The last file is where CMake gathers depfiles for
    # Make; it never drops an input from there, and one that is gone would rerun this for ever.
    COMMAND "${CMAKE_COMMAND}" -E rm -f ${ARG_OUTPUTS} "${private}.dir/compiler_depend.internal"
    COMMAND "${tool}" "@${private}.rsp"
    ${signing}
    DEPENDS "${tool}" "${private}.rsp" ${ARG_INPUTS}
    DEPFILE "${private}.d"
    COMMENT "Making ${title} with ${ARG_TOOL}"
    VERBATIM)
  if(ARG_KIND STREQUAL LIBRARY)
    add_library(${name} STATIC ${ARG_OUTPUTS})
  else()
    add_custom_target(${name} ${ARG_KIND} DEPENDS ${ARG_OUTPUTS})
  endif()
endfunction()

# inlay_add_model(NAME MODEL file... [EMBED] [SIGN key [VERSION n]] [OPTIONS flag...])
function(inlay_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG EMBED "SIGN;VERSION" "MODEL;OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_MODEL OR ARG_KEYWORDS_MISSING_VALUES MATCHES "SIGN|VERSION")
    message(FATAL_ERROR "The call is: inlay_add_model(NAME MODEL file... [EMBED] "
                        "[SIGN key [VERSION n]] [OPTIONS flag...])")
  endif()
  set(models "")
  foreach(model IN LISTS ARG_MODEL)
    cmake_path(ABSOLUTE_PATH model NORMALIZE)
    list(APPEND models "${model}")
  endforeach()
  if(NOT ARG_OPTIONS MATCHES "(^|;)--target($|[;=])")
    string(REPLACE ";" "," target "${INLAY_TARGET}")
    if(NOT target)
      _inlay_get_default_target(target)
    endif()
    list(PREPEND ARG_OPTIONS --target ${target})
  endif()

  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set(outputs "${stem}.inlay")
  set(arguments ${models} -o "${stem}.inlay" ${ARG_OPTIONS})
  set(kind ALL)
  if(ARG_EMBED)
    string(MAKE_C_IDENTIFIER ${name} identifier)
    list(APPEND outputs "${stem}.o" "${stem}.h")
    list(APPEND arguments --object "${stem}.o" --header "${stem}.h" --name ${identifier})
    if(WIN32)
      list(APPEND arguments --object-format coff)
    endif()
    set(kind LIBRARY)
  endif()
  _inlay_add_step(${name} KIND ${kind} TOOL inlay-compile OUTPUTS ${outputs} INPUTS ${models}
                  ARGUMENTS ${arguments} SIGN ${ARG_SIGN} VERSION ${ARG_VERSION})
  if(ARG_EMBED)
    set(language C)
    if(NOT CMAKE_C_COMPILER_LOADED)
      set(language CXX)
    endif()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE ${language})
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
  endif()

  # A stripped binary makes no section, so a whole one is compiled too, if a section asks for it.
  set(author ${name})
  if("--strip" IN_LIST ARG_OPTIONS)
    set(author ${name}.whole)
    list(REMOVE_ITEM ARG_OPTIONS --strip)
    _inlay_add_step(${author} TOOL inlay-compile OUTPUTS "${stem}.whole.inlay" INPUTS ${models}
                    ARGUMENTS ${models} -o "${stem}.whole.inlay" ${ARG_OPTIONS})
    set_target_properties(${author} PROPERTIES INLAY_FILE "${stem}.whole.inlay")
  endif()
  set_target_properties(${name} PROPERTIES INLAY_FILE "${stem}.inlay" _INLAY_AUTHOR ${author})
endfunction()

# inlay_add_section(NAME MODEL name FROM source [SIGN key [VERSION n]] [OPTIONS flag...])
function(inlay_add_section name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "MODEL;FROM;SIGN;VERSION" OPTIONS)
  if(DEFINED ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_MODEL OR NOT DEFINED ARG_FROM
     OR ARG_KEYWORDS_MISSING_VALUES MATCHES "SIGN|VERSION")
    message(FATAL_ERROR "The call is: inlay_add_section(NAME MODEL name FROM source "
                        "[SIGN key [VERSION n]] [OPTIONS flag...])")
  endif()
  set(author "")
  if(TARGET "${ARG_MODEL}")
    get_target_property(author ${ARG_MODEL} _INLAY_AUTHOR)
  endif()
  if(NOT author)
    message(FATAL_ERROR "'${ARG_MODEL}' is not the NAME of an earlier inlay_add_model")
  endif()
  get_target_property(binary ${author} INLAY_FILE)
  cmake_path(ABSOLUTE_PATH ARG_FROM NORMALIZE)
  # Of a folder, only the files that the depfile lists count.
  set(inputs "${binary}")
  if(NOT IS_DIRECTORY "${ARG_FROM}")
    list(APPEND inputs "${ARG_FROM}")
  endif()

  set(section "${CMAKE_CURRENT_BINARY_DIR}/${name}.section")
  _inlay_add_step(${name} KIND ALL TOOL inlay-section OUTPUTS "${section}" INPUTS ${inputs}
                  ARGUMENTS make "${binary}" --from "${ARG_FROM}" -o "${section}" ${ARG_OPTIONS}
                  SIGN ${ARG_SIGN} VERSION ${ARG_VERSION})
  add_dependencies(${name} ${author})
  set_target_properties(${name} PROPERTIES INLAY_FILE "${section}")
endfunction()

cmake_policy(POP)
