# What `cmake --install` installs. No file names the prefix, so the prefix may be moved.
# Each component is named after its Debian package.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(runtimeComponent libinlay${PROJECT_VERSION_MAJOR})
set(developmentComponent libinlay-dev)
set(toolsComponent inlay)

# All that must be built before installing, which is much less than `all`.
add_custom_target(InlayInstalled)
function(inlay_install_tools)
  install(TARGETS ${ARGN} COMPONENT ${toolsComponent})
  add_dependencies(InlayInstalled ${ARGN})
endfunction()

add_dependencies(InlayInstalled inlay inlay_static)
set_target_properties(inlay PROPERTIES EXPORT_NAME runtime)
set_target_properties(inlay_static PROPERTIES EXPORT_NAME runtime_static)
set(trust "")
if(TARGET inlay_trust)
  set(trust inlay_trust)
  add_dependencies(InlayInstalled inlay_trust)
endif()
install(TARGETS inlay inlay_static ${trust} EXPORT InlayTargets
        LIBRARY COMPONENT ${runtimeComponent} NAMELINK_COMPONENT ${developmentComponent}
        RUNTIME COMPONENT ${runtimeComponent}
        ARCHIVE COMPONENT ${developmentComponent}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/inlay/inlay.h include/inlay/inlay.hpp include/inlay/qnn.h include/inlay/trust.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/inlay COMPONENT ${developmentComponent})

set(packageFolder ${CMAKE_INSTALL_LIBDIR}/cmake/Inlay)
set(staged ${PROJECT_BINARY_DIR}/CMakeFiles/InlayInstall)
configure_package_config_file(cmake/InlayConfig.cmake.in ${staged}/InlayConfig.cmake
                              INSTALL_DESTINATION ${packageFolder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(${staged}/InlayConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT InlayTargets NAMESPACE Inlay:: DESTINATION ${packageFolder}
        COMPONENT ${developmentComponent})
install(FILES ${staged}/InlayConfig.cmake ${staged}/InlayConfigVersion.cmake cmake/InlayModels.cmake
        DESTINATION ${packageFolder} COMPONENT ${developmentComponent})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
           BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pcToPrefix)
foreach(folder BINDIR INCLUDEDIR LIBDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
             OUTPUT_VARIABLE prefixTo${folder})
endforeach()
set(privateLibraries -pthread)
if(WIN32)
  set(privateLibraries -lsynchronization)
endif()
configure_file(cmake/inlay.pc.in ${staged}/inlay.pc @ONLY)
install(FILES ${staged}/inlay.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT ${developmentComponent})

# Installs Inlay's licence, and the notices of the Debian packages whose code is compiled in.
function(inlay_install_copyright component)
  set(folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/${component})
  install(FILES LICENSE DESTINATION ${folder} RENAME copyright COMPONENT ${component})
  foreach(package libflatbuffers-dev libxxhash-dev ${ARGN})
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${folder} RENAME copyright.${package} OPTIONAL
            COMPONENT ${component})
  endforeach()
endfunction()
inlay_install_copyright(${runtimeComponent} libsodium-dev)
inlay_install_copyright(${developmentComponent})

if(INLAY_BUILD_TOOLS)
  inlay_install_tools(inlay-inspect inlay-run inlay-section)
  set(compiledIn libcli11-dev libprotozero-dev libsodium-dev nlohmann-json3-dev)
  if(INLAY_BUILD_COMPILER)
    # Debian keeps libMLIR outside the loader's path.
    set_target_properties(inlay-compile inlay-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    inlay_install_tools(inlay-compile inlay-opt)
    list(APPEND compiledIn liblld-22-dev)
  endif()
  inlay_install_copyright(${toolsComponent} ${compiledIn})
endif()
