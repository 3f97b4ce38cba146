test(
  'growth-cores',
  executable('cores', 'cores.c', dependencies: support_dep),
  depends: test_depends,
  suite: ['e2e', 'threads'],
  timeout: 120,
)
