foreach name : ['large_runs', 'redaction', 'replacing']
  test(
    'files-' + name,
    executable(name, name + '.c', dependencies: support_dep),
    depends: [test_depends, record_programs, has_viewer ? viewer : []],
    suite: 'e2e',
    timeout: 120,
  )
endforeach
