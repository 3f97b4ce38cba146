analyzer_sources += files('cpu.c', 'gc.c', 'phases.c', 'summary.c', 'tasks.c')
