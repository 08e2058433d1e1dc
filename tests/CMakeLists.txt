# Each folder with a CMakeLists.txt brings its own tests and test programs.
set(RANKSCOPE_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "Python with pytest")

# Runs pytest on the calling folder. The tests find the programs through RANKSCOPE_BUILD.
function(rankscope_add_pytest name)
    add_test(NAME ${name} COMMAND ${RANKSCOPE_PYTHON} -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT RANKSCOPE_BUILD=${PROJECT_BINARY_DIR})
endfunction()

rankscope_add_subdirectories(fuzz)
