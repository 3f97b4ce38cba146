# The pages use the samples, the viewer, and compilers that link with no sanitizer.
if samples.length() > 0 and has_viewer and not meson.is_cross_build()
  test(
    'docs',
    executable('pages', 'pages.c', dependencies: support_dep),
    depends: [test_depends, samples, preloads, viewer],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 120,
  )
else
  test('docs', unbuilt, args: 'the samples, the viewer and a native build', suite: ['e2e', 'no-sanitizer'])
endif
