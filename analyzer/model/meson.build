analyzer_sources += files(
  'cores.c',
  'lane.c',
  'model.c',
  'names.c',
  'replay.c',
  'slices.c',
  'survey.c',
  'tasks.c',
  'walk.c',
)
