analyzer_sources += files('cure.c', 'races.c', 'statement.c', 'suppressions.c')
