# The Python package: the module, with the program and its recorders beside it.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    message(FATAL_ERROR "The Python package needs Python.h (Debian: python3-dev).")
endif()

add_library(rankscope_native MODULE native/module.c)
target_compile_definitions(rankscope_native PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(rankscope_native SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(rankscope_native PRIVATE rankscope_objects rankscope_warnings)
set(package ${PROJECT_BINARY_DIR}/python/rankscope)
set_target_properties(rankscope_native PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    # scripts/wheel puts there the libraries that are loaded on demand.
    set_target_properties(rankscope_native PROPERTIES INSTALL_RPATH $ORIGIN/lib/on-demand)
    set_target_properties(rankscope PROPERTIES INSTALL_RPATH $ORIGIN/../lib/on-demand)
    install(TARGETS rankscope_native LIBRARY DESTINATION .)
    install(TARGETS rankscope RUNTIME DESTINATION bin)
else()
    # With build/python on its path, Python imports the sources as they are.
    file(GLOB sources CONFIGURE_DEPENDS rankscope/*.py)
    file(MAKE_DIRECTORY ${package}/bin)
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/rankscope ${package}/bin/rankscope SYMBOLIC)
    foreach(source IN LISTS sources)
        get_filename_component(name ${source} NAME)
        file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
    endforeach()
endif()
