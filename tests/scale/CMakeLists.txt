rankscope_add_pytest(scale)
