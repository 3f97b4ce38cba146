analyzer_sources += files('builder.c', 'input.c')

subdir('ghc')
subdir('text')
