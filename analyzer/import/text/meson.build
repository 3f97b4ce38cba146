analyzer_sources += files('form.c', 'parse.c', 'print.c', 'quoted.c')
