# Each folder with a CMakeLists.txt brings its own tests and test programs.
set(RANKSCOPE_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "Python with pytest")

# Runs pytest on the calling folder: a test for each file, so that CTest keeps every core busy. The
# tests find the programs through RANKSCOPE_BUILD.
function(rankscope_add_pytest name)
    set(environment RANKSCOPE_BUILD=${PROJECT_BINARY_DIR}
        PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache
        LSAN_OPTIONS=print_suppressions=0:suppressions=${PROJECT_SOURCE_DIR}/tests/support/plot_leaks.supp)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS test_*.py)
    foreach(file IN LISTS files)
        get_filename_component(stem ${file} NAME_WE)
        add_test(NAME ${name}/${stem} COMMAND ${RANKSCOPE_PYTHON} -m pytest ${file}
            WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${name}/${stem} PROPERTIES ENVIRONMENT "${environment}")
    endforeach()
endfunction()

rankscope_add_subdirectories(fuzz)
