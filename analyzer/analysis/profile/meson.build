analyzer_sources += files('callgraph.c', 'cause_times.c', 'changes.c', 'collect.c', 'profile.c', 'sample_table.c')
