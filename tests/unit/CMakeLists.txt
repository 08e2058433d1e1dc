# The cmocka tests.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source} scratch_folder.c)
    # The public API is tested as users get it: through the shared library alone.
    if(name STREQUAL test_api)
        target_link_libraries(${name} PRIVATE rankscope_library rankscope_sanitizers)
    else()
        target_link_libraries(${name} PRIVATE rankscope_core)
    endif()
    target_link_libraries(${name} PRIVATE ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND ${name})
endforeach()
target_sources(test_run PRIVATE double_reader.c)
