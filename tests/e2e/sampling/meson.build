# These are sampled as users build them, whatever the options of this build.
as_users_build = ['optimization=2', 'debug=true']
sampled_programs = [
  executable(
    'spans',
    'programs/spans.c',
    dependencies: emberline_dep,
    override_options: ['optimization=2'],
  ),
]
foreach name : ['confine', 'fragile', 'shapes']
  sampled_programs += executable(
    name,
    'programs' / name + '.c',
    c_args: '-fomit-frame-pointer',
    dependencies: [threads_dep, cc.find_library('dl')],
    override_options: as_users_build,
  )
endforeach

sampled_library = static_library('sampled', 'sampled.c', dependencies: support_dep)

# A sanitized `record` has a leak checker and needs memory of its own.
foreach name : ['bad_input', 'harm', 'stacks']
  test(
    'sampling-' + name,
    executable(name, name + '.c', link_with: sampled_library, dependencies: support_dep),
    depends: [test_depends, preloads, sampled_programs],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 300,
  )
endforeach

# Its programs need two CPUs to themselves.
if can_inspect
  test(
    'sampling-not_work',
    executable('not_work', 'not_work.c', link_with: sampled_library, dependencies: support_dep),
    depends: [test_depends, preloads, sampled_programs],
    suite: ['e2e', 'no-sanitizer'],
    is_parallel: false,
    timeout: 300,
  )
else
  test('sampling-not_work', unbuilt, args: 'Zydis 4 on x86-64', suite: 'e2e')
endif
