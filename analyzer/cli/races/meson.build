cli_sources += files('races.c')
commands += ['races']
