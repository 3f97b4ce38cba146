# The test links with the system's own compilers, and with no sanitizer.
if not meson.is_cross_build()
  test(
    'install',
    executable('installed', 'install.c', dependencies: support_dep),
    depends: test_depends,
    suite: ['e2e', 'no-sanitizer'],
    timeout: 120,
  )
else
  test('install', unbuilt, args: 'a native build', suite: ['e2e', 'no-sanitizer'])
endif
