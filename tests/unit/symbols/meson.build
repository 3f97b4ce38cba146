test(
  'symbols',
  executable('test_symbols', 'test_symbols.c', dependencies: [support_dep, cc.find_library('dl')]),
  depends: test_depends,
  suite: 'unit',
  timeout: 60,
)
