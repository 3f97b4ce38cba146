foreach name : [
  'commands',
  'compare',
  'explain',
  'findings',
  'graph',
  'honesty',
  'runtimes',
  'steps',
  'store',
  'trial',
  'unseen',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep),
    depends: test_depends,
    suite: 'unit',
  )
endforeach
