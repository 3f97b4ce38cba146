cli_sources += files('compare.c', 'explain.c', 'graph.c', 'runs.c', 'scale.c')
commands += ['explain', 'graph', 'compare', 'scale']
