cli_sources += files('view.c')
viewer_commands = ['view', 'render']
commands += viewer_commands
