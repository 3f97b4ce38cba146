analyzer_sources += files(
  'build.c',
  'graph.c',
  'idmap.c',
  'measure.c',
  'path.c',
  'predict.c',
  'prune.c',
  'regions.c',
  'replay.c',
  'store.c',
  'totals.c',
)
