# Language level, warnings and sanitizers.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 RS_VERSION="${PROJECT_VERSION}")

# Link this into every target built from src/.
add_library(rankscope_warnings INTERFACE)
target_compile_options(rankscope_warnings INTERFACE
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla -Wundef
    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
    $<$<BOOL:${RANKSCOPE_WERROR}>:-Werror>)

# A target of its own, since a library preloaded into other programs cannot carry ASan.
add_library(rankscope_sanitizers INTERFACE)
if(RANKSCOPE_SANITIZE)
    target_compile_options(rankscope_sanitizers INTERFACE -fsanitize=${RANKSCOPE_SANITIZE}
        -fno-sanitize-recover=all -fno-omit-frame-pointer -UNDEBUG)
    target_link_options(rankscope_sanitizers INTERFACE -fsanitize=${RANKSCOPE_SANITIZE})
endif()
if(RANKSCOPE_FUZZ AND RANKSCOPE_FUZZ_COVERAGE)
    target_compile_options(rankscope_sanitizers INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Adds each folder below the current one that has a CMakeLists.txt, except those named.
function(rankscope_add_subdirectories)
    file(GLOB lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        if(NOT folder IN_LIST ARGN)
            add_subdirectory(${folder})
        endif()
    endforeach()
endfunction()
