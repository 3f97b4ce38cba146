# The tests compile their programs as a user would, with GCC and with Clang.
races_trial_lib = static_library('races-trial', 'trial.c', dependencies: support_dep)

foreach name : ['command', 'constructs', 'random']
  test(
    'races-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: races_trial_lib,
      dependencies: support_dep,
    ),
    depends: [test_depends, races_library],
    # The detector is never built with a sanitizer, so only the command gains from a second run.
    suite: name == 'command' ? ['e2e'] : ['e2e', 'no-sanitizer'],
    timeout: 180,
  )
endforeach
