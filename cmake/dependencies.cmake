# Libraries. Each optional one defines RS_HAVE_<NAME> as 0 or 1.
find_package(Threads REQUIRED)
find_package(ZLIB)
find_package(SQLite3)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT ZLIB_FOUND OR NOT SQLite3_FOUND OR NOT XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "rankscope needs the headers of zlib, SQLite and xxHash. "
        "On Debian or Ubuntu, `make setup` installs them.")
endif()
# Some distributions switch sqlite3_deserialize on before 3.36, so the version does not tell.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_INCLUDES ${XXHASH_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES SQLite::SQLite3 Threads::Threads m ${CMAKE_DL_LIBS})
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
    message(FATAL_ERROR "rankscope needs SQLite 3.36 and xxHash 0.8, or later ones; SQLite here is "
        "${SQLite3_VERSION}. -DCMAKE_PREFIX_PATH names others, and `make tarball` brings its own.")
endif()

add_library(rankscope_dependencies INTERFACE)
target_include_directories(rankscope_dependencies SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(rankscope_dependencies INTERFACE
    Threads::Threads ZLIB::ZLIB SQLite::SQLite3 stdc++ m ${CMAKE_DL_LIBS})

# Without a library argument only the header is needed: the program loads the library on demand.
function(rankscope_optional name header library without)
    option(RANKSCOPE_WITH_${name} "Use ${name} if it is found" ON)
    find_path(${name}_INCLUDE_DIR ${header})
    if(library)
        find_library(${name}_LIBRARY ${library})
    endif()
    if(RANKSCOPE_WITH_${name} AND ${name}_INCLUDE_DIR AND (${name}_LIBRARY OR NOT library))
        target_include_directories(rankscope_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
        target_link_libraries(rankscope_dependencies INTERFACE ${${name}_LIBRARY})
        target_compile_definitions(rankscope_dependencies INTERFACE RS_HAVE_${name}=1)
    else()
        message(STATUS "Building without ${name}: ${without}")
        target_compile_definitions(rankscope_dependencies INTERFACE RS_HAVE_${name}=0)
    endif()
endfunction()

rankscope_optional(ISAL isa-l/igzip_lib.h isal "gzip goes through zlib, which is slower")
rankscope_optional(ZSTD zstd.h zstd "zstd files cannot be read or written")
rankscope_optional(CAIRO cairo/cairo-pdf.h "" "no plots")
rankscope_optional(BABELTRACE babeltrace2/babeltrace.h "" "THAPI's traces cannot be read")
