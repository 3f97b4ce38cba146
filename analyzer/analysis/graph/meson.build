analyzer_sources += files(
  'access.c',
  'build.c',
  'graph.c',
  'idmap.c',
  'measure.c',
  'path.c',
  'predict.c',
  'prune.c',
  'replay.c',
  'store.c',
  'totals.c',
)
