rankscope_add_pytest(truth)
