analyzer_sources += files(
  'blocked.c',
  'collections.c',
  'cpu.c',
  'heap.c',
  'phases.c',
  'sparks.c',
  'summary.c',
)
