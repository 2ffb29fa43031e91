# InlayTrust goes into the tools and the Python package, and inlay_trust is the library for users.
if(NOT INLAY_SODIUM)
  add_library(InlayTrust STATIC EXCLUDE_FROM_ALL WithoutSodium.cpp)
  return()
endif()

add_library(InlayTrust STATIC Minisign.cpp)
add_library(inlay_trust SHARED Minisign.cpp)
foreach(library InlayTrust inlay_trust)
  inlay_use_only_libc(${library})
  target_link_libraries(${library} PRIVATE ${INLAY_SODIUM})
endforeach()
set_target_properties(inlay_trust PROPERTIES OUTPUT_NAME inlay-trust EXPORT_NAME trust LINKER_LANGUAGE C
                                             VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(inlay_trust INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(inlay_trust PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,--as-needed)
add_library(Inlay::trust ALIAS inlay_trust)
