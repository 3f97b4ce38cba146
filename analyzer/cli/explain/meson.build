cli_sources += files('compare.c', 'explain.c', 'graph.c', 'plot.c', 'explanation.c', 'scale.c', 'scaling.c')
commands += ['explain', 'graph', 'compare', 'scale']
