rankscope_add_pytest(gpu)
