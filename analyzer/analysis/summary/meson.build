analyzer_sources += files('cpu.c', 'gc.c', 'phases.c', 'processes.c',  'summary.c', 'tasks.c')
