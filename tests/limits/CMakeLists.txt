add_library(faults_double MODULE faults_double.c)
set_target_properties(faults_double PROPERTIES
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rankscope_add_pytest(limits)
