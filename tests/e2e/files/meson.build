spans = executable('spans', 'spans.c', dependencies: emberline_dep)

foreach name : ['large_runs', 'redaction', 'replacing']
  test(
    'files-' + name,
    executable(name, name + '.c', dependencies: support_dep),
    depends: [test_depends, spans, record_programs, has_viewer ? viewer : []],
    suite: 'e2e',
    timeout: 120,
  )
endforeach
