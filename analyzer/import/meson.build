analyzer_sources += files('builder.c', 'import.c', 'renumbering.c')

subdir('ghc')
subdir('text')
