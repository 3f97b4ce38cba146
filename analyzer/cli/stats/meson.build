cli_sources += files('check.c', 'dump.c', 'stats.c')
commands += ['stats', 'dump', 'check']
