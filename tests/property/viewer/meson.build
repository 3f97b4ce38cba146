foreach name : ['columns', 'losses']
  test(
    'viewer-' + name,
    executable(name, name + '.c', dependencies: support_dep),
    suite: 'property',
    timeout: 120,
  )
endforeach
