analyzer_sources += files('callgraph.c', 'cause_times.c', 'collect.c', 'profile.c')
