cli_sources += files('compare.c', 'explain.c', 'graph.c', 'runs.c', 'scale.c', 'tune.c')
commands += ['explain', 'graph', 'compare', 'scale', 'tune']
