test(
  'growth-cores',
  executable('cores', 'cores.c', dependencies: support_dep),
  depends: test_depends,
  suite: ['e2e', 'threads'],
  timeout: 120,
)

if cc.has_header('valgrind/valgrind.h')
  repeat_main = shared_module('repeat_main', 'repeat_main.c', dependencies: cc.find_library('dl'))
  test(
    'growth-counts',
    find_program('count.py'),
    args: meson.project_build_root(),
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [test_depends, repeat_main, has_viewer ? viewer : []],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 120,
  )
else
  test('growth-counts', unbuilt, args: 'valgrind', suite: ['e2e', 'no-sanitizer'])
endif
