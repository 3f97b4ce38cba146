cli_sources += files('check.c', 'dump.c', 'stats.c', 'stats_print.c')
commands += ['stats', 'dump', 'check']
