format_spec_include = include_directories('.')
install_headers('events.def', subdir: 'emberline')
tabulate = executable('tabulate', 'tabulate.c')
