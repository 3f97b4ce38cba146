cli_sources += files('view.c')
commands += ['view', 'render']
