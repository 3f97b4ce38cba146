# The tests compile their programs as a user would, with GCC and with Clang.
openmp_trial_lib = static_library('trial', 'trial.c', dependencies: support_dep)

# A sanitizer's runtime must be loaded before any preload, so these need a plain build.
foreach name : ['hosts', 'tasks', 'teams', 'times', 'tools']
  test(
    'openmp-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: openmp_trial_lib,
      dependencies: support_dep,
    ),
    depends: [test_depends, preloads],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 180,
  )
endforeach
