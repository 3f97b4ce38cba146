analyzer_sources += files('builder.c', 'import.c')

subdir('ghc')
subdir('text')
