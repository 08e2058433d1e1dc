# Only the headers are needed: the program's own ICD loader loads the layer and calls it.
find_path(OPENCL_INCLUDE_DIR CL/cl_layer.h)
if(NOT OPENCL_INCLUDE_DIR)
    message(STATUS "No CL/cl_layer.h (opencl-c-headers): OpenCL programs will not be recorded")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
rankscope_add_backend(opencl OPENCL_LAYERS ${sources} ../shared/code.c ../shared/handles.c)
target_include_directories(rankscope_record_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
