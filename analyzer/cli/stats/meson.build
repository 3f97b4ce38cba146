cli_sources += files('check.c', 'dump.c', 'stats.c', 'stats_gc.c', 'stats_print.c')
commands += ['stats', 'dump', 'check']
