analyzer_sources += files('text.c', 'parse.c', 'print.c', 'quoted.c')
