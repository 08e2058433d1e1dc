# What the back ends share that stand in front of a runtime's library: see shim.h.
include_guard()

# Gives C parameters names that cannot clash with a wrapper's own, and lists those as arguments.
function(rankscope_split_parameters text parameters_out arguments_out)
    set(parameters)
    set(arguments)
    string(REPLACE "," ";" items "${text}")
    foreach(item IN LISTS items)
        string(STRIP "${item}" item)
        list(LENGTH arguments position)
        if(item STREQUAL "" OR item STREQUAL void)
            continue()
        endif()
        set(bounds "")
        if(item MATCHES "^([^[]*[^[ ]) ?(\\[.*)")
            set(item ${CMAKE_MATCH_1})
            set(bounds "${CMAKE_MATCH_2}")
        endif()
        # The last word is a name, unless it is all of the type.
        if(NOT item MATCHES "^((const|struct|enum) )*([A-Za-z0-9_]+|unsigned int)$")
            string(REGEX REPLACE "[A-Za-z0-9_]+$" "" item "${item}")
        endif()
        list(APPEND arguments argument_${position})
        list(APPEND parameters "${item} argument_${position}${bounds}")
    endforeach()
    if(NOT parameters)
        set(parameters void)
    endif()
    string(JOIN ", " parameters ${parameters})
    string(JOIN ", " arguments ${arguments})
    set(${parameters_out} "${parameters}" PARENT_SCOPE)
    set(${arguments_out} "${arguments}" PARENT_SCOPE)
endfunction()

# Writes NAME_wrappers.inc and NAME_functions.inc for each function in the preprocessed `text` that
# returns `status_type` and starts with NAME. Of two declarations the first counts.
function(rankscope_generate_wrappers name status_type text)
    string(REGEX REPLACE "[ \t\n]+" " " text "${text}")
    string(REPLACE ";" "@" text "${text}")
    set(pattern "${status_type} ((_Z[0-9]+)?${name}x?[A-Z][A-Za-z0-9_]*) ?\\(([^()]*)\\) ?@")
    string(REGEX MATCHALL "${pattern}" declarations "${text}")
    set(symbols)
    foreach(declaration IN LISTS declarations)
        string(REGEX MATCH "${pattern}" ignored "${declaration}")
        set(symbol ${CMAKE_MATCH_1})
        rankscope_split_parameters("${CMAKE_MATCH_3}" parameters arguments)
        if(symbol IN_LIST symbols)
            continue()
        endif()
        list(APPEND symbols ${symbol})
        # A function with C++ linkage, or for the per-thread stream, goes by its plain twin.
        set(plain ${symbol})
        if(symbol MATCHES "^_Z([0-9]+)(.*)")
            string(SUBSTRING ${CMAKE_MATCH_2} 0 ${CMAKE_MATCH_1} plain)
        endif()
        string(REGEX REPLACE "_spt$" "" rule ${plain})
        string(APPEND wrappers "#ifndef RULE_${rule}\n#define RULE_${rule}(...) PLAIN\n#endif\n"
            "WRAPPER(${symbol}, \"${plain}\", (${parameters}), (${arguments}), "
            "RULE_${rule}(${arguments}))\n")
        string(APPEND functions "FUNCTION(${symbol})\n")
    endforeach()
    file(CONFIGURE OUTPUT ${name}_wrappers.inc CONTENT "${wrappers}" @ONLY)
    file(CONFIGURE OUTPUT ${name}_functions.inc CONTENT "${functions}" @ONLY)
endfunction()

# Adds the calling folder as a back end, with wrappers for all that its functions.txt
# declares. That happens while configuring, so that linters and editors need no build.
function(rankscope_add_shim name status_type include)
    set(list ${CMAKE_CURRENT_SOURCE_DIR}/functions.txt)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
    # The machine's C library must not hide that of a compiler with a sysroot.
    string(REGEX REPLACE "^-I(/usr/include)$" "-idirafter\\1" search -I${include})
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P ${search} -x c ${list}
        OUTPUT_VARIABLE text RESULT_VARIABLE failed)
    if(failed)
        message(WARNING "The headers in ${include} cannot be read: no back end ${name}")
        return()
    endif()
    rankscope_generate_wrappers(${name} ${status_type} "${text}")

    set(shim ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    file(GLOB sources CONFIGURE_DEPENDS *.c ${shim}/../shared/*.c)
    rankscope_add_backend(${name} "" WATCHED ${sources} ${shim}/shim.c ${shim}/allocations.c)
    target_compile_definitions(rankscope_record_${name} PRIVATE RS_SHIM_THREAD=rs_${name}_thread)
    target_include_directories(rankscope_record_${name} SYSTEM PRIVATE ${include}
        ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
