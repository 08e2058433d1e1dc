# `cmake --install` and `cpack -G DEB`. Nothing installed knows its prefix, so the tree can move.
# What belongs in lib/rankscope/ is installed where it is built.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(share ${PROJECT_BINARY_DIR}/share)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rankscope)

install(TARGETS rankscope RUNTIME DESTINATION bin)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(RANKSCOPE_BUNDLED_DIR "" CACHE STRING "Where, under the prefix, dependencies will be copied")
if(RANKSCOPE_BUNDLED_DIR)
    set_target_properties(rankscope rankscope_library PROPERTIES
        INSTALL_RPATH $ORIGIN/../${RANKSCOPE_BUNDLED_DIR})
endif()

# ---- The library ----
set_target_properties(rankscope_library PROPERTIES EXPORT_NAME rankscope)
install(TARGETS rankscope_library EXPORT rankscope
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} INCLUDES DESTINATION include)
install(FILES include/rankscope.h DESTINATION include)
install(EXPORT rankscope NAMESPACE rankscope:: FILE rankscope-config.cmake
    DESTINATION ${cmake_folder})
write_basic_package_version_file(${share}/rankscope-config-version.cmake
    COMPATIBILITY SameMajorVersion)
install(FILES ${share}/rankscope-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH up_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/rankscope.pc.in ${share}/rankscope.pc @ONLY)
install(FILES ${share}/rankscope.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# ---- What the program writes about itself ----
function(install_generated what file folder)
    add_custom_command(OUTPUT ${share}/${file}
        COMMAND rankscope --generate ${what} > ${share}/${file} DEPENDS rankscope VERBATIM)
    add_custom_target(rankscope_${what} ALL DEPENDS ${share}/${file})
    install(FILES ${share}/${file} DESTINATION ${folder})
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "Building without the manual page and completion: they need an emulator")
else()
    install_generated(man rankscope.1 ${CMAKE_INSTALL_MANDIR}/man1)
    install_generated(bash rankscope share/bash-completion/completions)
    install_generated(zsh _rankscope share/zsh/site-functions)
    # Under /usr, Debian's zsh looks only here.
    install(FILES ${share}/_rankscope DESTINATION share/zsh/vendor-completions)
endif()

# ---- The Debian package ----
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rankscope project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler and trace analyser for jobs on many GPUs and ranks")
set(CPACK_PACKAGE_DESCRIPTION "It reads what PyTorch and the GPU vendors' tools wrote, or records
the job itself, and shows which rank, link and stage the time went to.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libarchive13, libcairo2, fonts-dejavu-core, libbabeltrace2-0, libopen-trace-format2-10, libdw1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(WRITE ${share}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${share}/triggers)
include(CPack)
