foreach name : ['ember', 'forms', 'samples']
  test(
    'export-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep),
    depends: [test_depends, samples],
    suite: 'e2e',
    timeout: 300,
  )
endforeach
