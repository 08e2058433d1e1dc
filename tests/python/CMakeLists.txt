# Python cannot load a module that was built with ASan; tests/unit covers the C API there.
if(NOT RANKSCOPE_SANITIZE)
    rankscope_add_pytest(python)
endif()
