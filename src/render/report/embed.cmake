# Turns the report's style and scripts into C arrays, and adds their file to core_sources.
# It runs when CMake configures, which a change to one of them brings about.
function(rankscope_embed output name)
    set(bytes "")
    foreach(file IN LISTS ARGN)
        set(path ${CMAKE_CURRENT_SOURCE_DIR}/render/report/page/${file})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
        file(READ ${path} hex HEX)
        string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
        string(APPEND bytes "${hex}\n")
    endforeach()
    set(${output} "const unsigned char ${name}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

rankscope_embed(report_style rs_report_style style.css)
rankscope_embed(report_script rs_report_script
    format.js table.js chart.js plots.js figures.js sections.js findings.js page.js)
file(GENERATE OUTPUT report_page.c
    CONTENT "#include \"render/report/report.h\"\n${report_style}${report_script}")
list(APPEND core_sources ${CMAKE_CURRENT_BINARY_DIR}/report_page.c)
