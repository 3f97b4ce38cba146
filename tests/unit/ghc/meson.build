test(
  'ghc-convert',
  executable('convert_test', 'convert_test.c', 'writer.c', dependencies: support_dep),
  suite: 'unit',
)

test(
  'ghc-summary',
  executable('summary_test', 'summary_test.c', dependencies: support_dep),
  depends: test_depends,
  suite: 'unit',
)
