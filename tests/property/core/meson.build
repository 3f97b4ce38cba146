test(
  'schedules',
  executable('schedules', 'schedules.c', 'simulation.c', 'writing.c', dependencies: support_dep),
  depends: test_depends,
  suite: 'property',
)
test(
  'stacks',
  executable('stacks', 'stacks.c', dependencies: [support_dep, drain_dep]),
  depends: test_depends,
  suite: ['property', 'threads'],
)
foreach name : ['damage', 'round_trip', 'twins']
  test(
    name,
    executable(name, name + '.c', 'writing.c', dependencies: support_dep),
    depends: test_depends,
    suite: name == 'twins' ? ['property', 'threads'] : 'property',
  )
endforeach
