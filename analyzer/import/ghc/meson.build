analyzer_sources += files(
  'capability.c',
  'cursor.c',
  'eventlog.c',
  'ghc.c',
  'labels.c',
  'os_threads.c',
  'process.c',
  'spans.c',
)
