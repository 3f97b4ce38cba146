analyzer_sources += files(
  'capability.c',
  'cursor.c',
  'eventlog.c',
  'ghc.c',
  'labels.c',
  'process.c',
  'spans.c',
)
