analyzer_sources += files(
  'cores.c',
  'interpreter.c',
  'metadata.c',
  'model.c',
  'names.c',
  'replay.c',
  'slices.c',
  'tasks.c',
  'walk.c',
)
