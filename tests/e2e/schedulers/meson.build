# These record programs on two CPUs, which other tests would take from them.
test(
  'schedulers',
  executable('test_schedulers', 'test_schedulers.c', dependencies: support_dep),
  depends: [test_depends, preloads],
  suite: ['e2e', 'no-sanitizer'],
  is_parallel: false,
  timeout: 300,
)
