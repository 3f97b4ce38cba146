# A sanitized `record` has a leak checker and needs memory of its own.
foreach name : ['jvm', 'node', 'python']
  test(
    'interpreters-' + name,
    executable(
      name,
      name + '.c',
      'scene.c',
      include_directories: '../sampling',
      link_with: sampled_library,
      dependencies: support_dep,
    ),
    depends: [test_depends, preloads, sampled_programs],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 300,
  )
endforeach
