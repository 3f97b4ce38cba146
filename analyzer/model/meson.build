analyzer_sources += files(
  'capabilities.c',
  'cores.c',
  'interpreter.c',
  'metadata.c',
  'model.c',
  'names.c',
  'replay.c',
  'slices.c',
  'tasks.c',
  'unseen.c',
  'walk.c',
)
