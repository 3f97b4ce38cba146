foreach name : ['filters', 'tables']
  test(
    'profile-' + name,
    executable(name, name + '.c', dependencies: support_dep),
    depends: test_depends,
    suite: 'e2e',
  )
endforeach
