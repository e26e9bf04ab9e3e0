# `cmake --install` gives a tree that can be moved: nothing in it names the prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nnm)

# `nnmc build` looks for these two at ../libexec/nnm.
install(TARGETS nnm_program_shell nnm_library_shell DESTINATION libexec/nnm COMPONENT runtime)
install(TARGETS nnmc nnm EXPORT nnm
        RUNTIME DESTINATION bin COMPONENT runtime
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nnm TYPE INCLUDE COMPONENT development)

install(EXPORT nnm NAMESPACE nnm:: FILE nnm-config.cmake DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(nnm-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nnm-config-version.cmake DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/nnm.pc.in nnm.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nnm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT documentation)
install(DIRECTORY docs examples TYPE DOC COMPONENT documentation)
