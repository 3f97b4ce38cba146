analyzer_sources += files('capability.c', 'cursor.c', 'eventlog.c', 'ghc.c', 'process.c', 'spans.c')
