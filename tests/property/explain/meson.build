test(
  'graph-random',
  executable('test_random', 'simulation.c', 'test_random.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
