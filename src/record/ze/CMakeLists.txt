# Only the headers are needed: the program brings its own loader.
find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h)
if(NOT LEVEL_ZERO_INCLUDE_DIR)
    message(STATUS "No level_zero/ze_api.h (libze-dev): Level Zero programs will not be recorded")
    return()
endif()

include(../shim/shim.cmake)
rankscope_add_shim(ze ze_result_t ${LEVEL_ZERO_INCLUDE_DIR})
