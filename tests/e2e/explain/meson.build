# These record programs on two CPUs, which other tests would take from them.
foreach name : ['channels', 'faults', 'scale', 'tune']
  test(
    'explain-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep),
    depends: [test_depends, preloads],
    suite: ['e2e', 'no-sanitizer'],
    is_parallel: false,
    timeout: 600,
  )
endforeach
