test(
  'graph-random',
  executable('test_random', 'simulation.c', 'test_random.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
test(
  'graph-pruning',
  executable('test_pruning', 'test_pruning.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
test(
  'explain-causes',
  executable('test_causes', 'test_causes.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
test(
  'explain-threads',
  executable('test_threads', 'test_threads.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
