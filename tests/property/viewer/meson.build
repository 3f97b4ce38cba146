test(
  'viewer-columns',
  executable('columns', 'columns.c', dependencies: support_dep),
  suite: 'property',
  timeout: 120,
)
