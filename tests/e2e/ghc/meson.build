test(
  'ghc-logs',
  executable('logs_test', 'logs.c', 'report.c', dependencies: support_dep),
  depends: test_depends,
  suite: 'e2e',
  timeout: 120,
)

test(
  'ghc-record',
  executable('record_test', 'record.c', 'report.c', dependencies: support_dep),
  depends: [test_depends, preloads],
  suite: ['e2e', 'no-sanitizer'],
  timeout: 180,
)
