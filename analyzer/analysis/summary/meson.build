analyzer_sources += files('cpu.c', 'json.c', 'phases.c', 'summary.c')
