analyzer_sources += files(
  'capability.c',
  'cursor.c',
  'eventlog.c',
  'executable.c',
  'ghc.c',
  'labels.c',
  'launch.c',
  'process.c',
  'spans.c',
)
analyzer_deps += dependency('libelf')
