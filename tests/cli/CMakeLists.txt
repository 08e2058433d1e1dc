rankscope_add_pytest(cli)
