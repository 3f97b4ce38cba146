threads_programs = []
foreach name : ['arguments', 'host', 'known', 'manners', 'stack_use', 'waits', 'without_perf']
  threads_programs += executable(
    name,
    'programs' / name + '.c',
    c_args: '-g',
    link_args: '-Wl,-z,now', # Binding a symbol at its first call takes kilobytes of stack.
    dependencies: threads_dep,
  )
endforeach

recording_lib = static_library('recording', 'recording.c', dependencies: support_dep)

# A sanitizer's runtime must be loaded before any preload, so these need a plain build.
foreach name : ['boehm', 'checkers', 'footprint', 'manners', 'stubs', 'times', 'waits']
  test(
    'threads-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: recording_lib,
      dependencies: support_dep,
    ),
    depends: [test_depends, preloads, threads_programs],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 180,
  )
endforeach
