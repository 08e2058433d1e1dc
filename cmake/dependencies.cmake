# Libraries. The headers of all are required; a library is either linked or loaded on demand.
find_package(Threads REQUIRED)
add_library(rankscope_dependencies INTERFACE)

# Links the library that follows `header`, if one does.
function(rankscope_require name header)
    find_path(${name}_INCLUDE_DIR ${header})
    if(ARGN)
        find_library(${name}_LIBRARY ${ARGN})
    endif()
    if(NOT ${name}_INCLUDE_DIR OR (ARGN AND NOT ${name}_LIBRARY))
        set(missing_headers ${missing_headers} ${header} PARENT_SCOPE)
        return()
    endif()
    target_include_directories(rankscope_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(rankscope_dependencies INTERFACE ${${name}_LIBRARY})
endfunction()

rankscope_require(XXHASH xxhash.h)
rankscope_require(SQLITE sqlite3.h sqlite3)
rankscope_require(ISAL isa-l/igzip_lib.h isal)
rankscope_require(ZSTD zstd.h zstd)
target_link_libraries(rankscope_dependencies INTERFACE Threads::Threads stdc++ m ${CMAKE_DL_LIBS})

# Loaded on demand: they bring dozens of other libraries, and few commands need them.
rankscope_require(ARCHIVE archive.h)
rankscope_require(LZMA lzma.h)
rankscope_require(CAIRO cairo/cairo-pdf.h)
rankscope_require(BABELTRACE babeltrace2/babeltrace.h)
rankscope_require(OTF2 otf2/otf2.h)
rankscope_require(DW elfutils/libdwfl.h)

if(missing_headers)
    file(STRINGS ${PROJECT_SOURCE_DIR}/setup/build.apt packages)
    list(JOIN packages " " packages)
    list(JOIN missing_headers ", " missing_headers)
    message(FATAL_ERROR "rankscope needs these headers and their libraries: ${missing_headers}. "
        "On Debian or Ubuntu, run `make setup`, or: apt-get install ${packages}")
endif()

# Some distributions switch sqlite3_deserialize on before 3.36, so the version does not tell.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_INCLUDES ${XXHASH_INCLUDE_DIR} ${SQLITE_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${SQLITE_LIBRARY} Threads::Threads m ${CMAKE_DL_LIBS})
check_c_source_compiles([[
#define XXH_INLINE_ALL
#include <sqlite3.h>
#include <xxhash.h>
int main(void)
{
    return sqlite3_deserialize(0, 0, 0, SQLITE_DBCONFIG_TRUSTED_SCHEMA, XXH3_64bits("", 0), 0);
}
]] RANKSCOPE_RECENT_LIBRARIES)
unset(CMAKE_REQUIRED_INCLUDES)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT RANKSCOPE_RECENT_LIBRARIES)
    unset(RANKSCOPE_RECENT_LIBRARIES CACHE)
    message(FATAL_ERROR "rankscope needs SQLite 3.36 and xxHash 0.8, or later ones. "
        "-DCMAKE_PREFIX_PATH names others, and `make tarball` brings its own.")
endif()
