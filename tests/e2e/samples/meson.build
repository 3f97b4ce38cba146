if samples.length() > 0
  test(
    'samples',
    executable('samples', 'samples.c', dependencies: support_dep),
    depends: [test_depends, samples, preloads],
    suite: 'e2e',
    timeout: 60,
  )
else
  test('samples', unbuilt, args: 'the samples', suite: 'e2e')
endif
