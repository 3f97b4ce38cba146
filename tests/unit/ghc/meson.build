test(
  'ghc-convert',
  executable('convert_test', 'convert_test.c', 'writer.c', dependencies: support_dep),
  suite: 'unit',
)
