test(
  'export-ranges',
  executable('test_ranges', 'test_ranges.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
