# A sanitized library would need the same flags in every program that links it.
test(
  'install',
  executable('installed', 'install.c', dependencies: support_dep),
  depends: test_depends,
  suite: ['e2e', 'no-sanitizer'],
  timeout: 120,
)
