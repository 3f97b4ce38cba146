foreach name : ['compare', 'explain', 'findings', 'graph', 'runtimes', 'steps', 'store', 'unseen']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep),
    depends: test_depends,
    suite: 'unit',
  )
endforeach
