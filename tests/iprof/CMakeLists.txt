rankscope_add_pytest(iprof)
